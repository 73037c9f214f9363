//! The programs in `examples/`. What each prints is in `examples/expected/`.

use std::fs;
use std::path::Path;

#[test]
fn each_example_prints_what_is_expected() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples");
    let paths = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|it| it == "toy")).collect();
    assert!(paths.len() >= 6);
    for path in paths {
        let expected =
            folder.join("expected").join(path.file_name().unwrap()).with_extension("txt");
        let source = fs::read_to_string(&path).unwrap();
        let expected = fs::read_to_string(expected).unwrap();
        println!("{}", path.display());
        crate::assert_prints(&source, &expected);
    }
}
