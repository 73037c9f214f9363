//! The programs in `examples/`. What each prints is in `examples/expected/`.

use std::fs;
use std::path::Path;

use regsplit_machine_ir::aarch64::Abi;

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
        for regs in [32, 8] {
            assert_eq!(crate::simulated(&source, Abi::Aapcs64, regs), expected, "{path:?}, {regs}");
        }
    }
}

#[test]
fn the_program_in_the_manual_prints_what_it_says() {
    let page = include_str!("../../../../docs/toy.md");
    let block =
        |language| page.split("```").find_map(|block| block.strip_prefix(language)).unwrap();
    crate::assert_prints(block("toy\n"), block("text\n"));
}
