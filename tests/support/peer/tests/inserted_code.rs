//! The amount of inserted code on the blow-up shapes, against Ion's.

use regsplit_peer::{Case, Contender, Runner};
use regsplit_testgen::Shape;

#[test]
fn no_shape_gets_over_half_as_much_again_as_from_ion() {
    let mut compared = 0;
    for shape in Shape::ALL {
        let Some(case) = Case::from_ssa(&shape.build(2000)) else { continue };
        let [ours, ion] = [Contender::Regsplit, Contender::Ion].map(|contender| {
            let output = Runner::new(contender).output(&case).unwrap();
            case.check_ours(&output).unwrap();
            output.edits.len()
        });
        assert!(2 * ours <= 3 * ion, "{}: {ours} edits, and Ion has {ion}", shape.name());
        compared += 1;
    }
    assert!(compared >= 30, "only {compared} shapes were compared");
}
