//! What the drop-in writes under `REGSPLIT_DUMP` replays to the same allocation.

use std::process::Command;
use std::{env, fs};

use regsplit_greedy::{Allocator, Options};
use regsplit_machine_ir::text::parse_function;
use regsplit_peer::{Contender, Runner, synthetic};

#[test]
fn a_dump_replays_to_the_same_counts() {
    // The drop-in reads the variable once, so the test runs itself again with it.
    let Some(folder) = env::var_os("REGSPLIT_DUMP") else {
        let folder = format!("{}/dumps", env!("CARGO_TARGET_TMPDIR"));
        let mut again = Command::new(env::current_exe().unwrap());
        return assert!(again.env("REGSPLIT_DUMP", folder).status().unwrap().success());
    };
    let (mut runner, mut allocator) = (Runner::new(Contender::Regsplit), Allocator::new());
    for (name, cases) in synthetic::variations() {
        _ = fs::remove_dir_all(&folder);
        runner.run(&cases[0]).unwrap();
        let file = fs::read_dir(&folder).unwrap().next().unwrap().unwrap();
        let (function, _) = parse_function(&fs::read_to_string(file.path()).unwrap()).unwrap();
        let allocation = allocator.allocate(&function, &Options::default()).unwrap();
        regsplit_check::check(&function, allocation).unwrap();
        assert_eq!(Vec::from_iter(allocator.stats().iter()), runner.stats(), "{name}");
    }
}
