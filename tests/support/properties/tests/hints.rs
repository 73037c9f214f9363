//! A quick run of the fuzz target for hints, and the same functions through a real linker.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use object::read::macho::MachOFile64;
use object::{Object, ObjectSection, ObjectSymbol, SectionKind};
use regsplit_loh::Kind;
use regsplit_machine_ir::aarch64::{Abi, MachineInst, Opcode};
use regsplit_machine_ir::editable::{Data, Module};
use regsplit_properties::{
    Behaviour, Surroundings, address_heavy, compile, for_each_seed, hints_keep_behaviour, pointers,
};
use regsplit_sim::Protection;
use regsplit_testgen::Dice;

#[test]
fn applied_hints_change_nothing_and_every_kind_and_refusal_occurs() {
    let (mut kinds, mut reasons) = (BTreeSet::new(), BTreeSet::new());
    for_each_seed(1500, |dice| {
        let report = hints_keep_behaviour(dice);
        kinds.extend(report.hints.iter().map(|hint| hint.kind()));
        reasons.extend(report.refusals.iter().map(|refusal| refusal.reason));
    });
    assert_eq!((kinds.len(), reasons.len()), (8, 10), "{kinds:?} {reasons:?}");
}

const FUNCTIONS: u64 = 400;
const DATA_BYTES: u32 = 0x4000;

#[test]
#[ignore = "needs lld and LLVM: run scripts/external/hints"]
fn lld_shortens_hinted_objects_and_they_compute_the_same() {
    let mut module = Module::new(Abi::Apple);
    let near = module.define("near", Data::zeroed(DATA_BYTES, 16));
    module.define("gap", Data::zeroed(1 << 20, 16));
    let far = module.define("far", Data::zeroed(DATA_BYTES, 16));
    let (imported, callee) = (module.declare("imported"), module.declare("callee"));
    let around =
        Surroundings { reachable: vec![near, far], anywhere: vec![near, far, imported], callee };
    for seed in 0..FUNCTIONS {
        address_heavy(&mut module, &format!("f{seed}"), &around, &mut Dice::from_seed(seed));
    }
    let program = compile(&module);
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(folder.join("hints.o"), program.object().unwrap()).unwrap();

    let listed = run(folder, "llvm-objdump-22 --macho --link-opt-hints hints.o");
    let hints =
        module.functions().flat_map(|(symbol, _)| program.code(symbol).unwrap().hints().hints);
    let hints = Vec::from_iter(hints);
    for kind in Kind::ALL {
        let ours = hints.iter().filter(|hint| hint.kind() == kind).count();
        assert!(ours > 0);
        assert_eq!(listed.matches(&format!("identifier {} {kind}\n", kind.id())).count(), ours);
    }

    let [plain, hinted] = ["-ignore_optimization_hints", ""].map(|option| {
        let platform = "-arch arm64 -platform_version macos 11.0 11.0 -pagezero_size 0x4000";
        let options = format!("-e _f0 -undefined dynamic_lookup -no_fixup_chains {option}");
        run(folder, &format!("ld64.lld-22 {platform} {options} hints.o -o hints"));
        Linked(std::fs::read(folder.join("hints")).unwrap())
    });
    assert_eq!(plain.nops(), 0);
    assert!(hinted.nops() > hints.len() / 3, "only {} of {} hints", hinted.nops(), hints.len());
    let mut returned = 0;
    for (seed, path) in (0..FUNCTIONS).flat_map(|seed| [(seed, seed), (seed, !seed)]) {
        let expected = plain.run(&format!("_f{seed}"), path);
        assert!(hinted.run(&format!("_f{seed}"), path) == expected, "f{seed} differs");
        returned += u64::from(expected.outcome.is_ok());
    }
    println!("{} hints, {} nops; {returned} runs returned", hints.len(), hinted.nops());
    assert!(returned > FUNCTIONS);
}

fn run(folder: &Path, command: &str) -> String {
    let words = Vec::from_iter(command.split_whitespace());
    let output = Command::new(words[0]).args(&words[1..]).current_dir(folder).output();
    let output = output.unwrap_or_else(|error| panic!("{command}: {error}"));
    assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// An executable that imports one function and one piece of data.
struct Linked(Vec<u8>);

impl Linked {
    const IMPORTED: u64 = 0x4000_0000;
    const CALLEE: u64 = 0x5000_0000;

    fn file(&self) -> MachOFile64<'_, object::Endianness> {
        MachOFile64::parse(&self.0[..]).unwrap()
    }

    fn nops(&self) -> usize {
        let nop = MachineInst::new(Opcode::NOP, &[], &[]).unwrap().encode().unwrap().to_le_bytes();
        let text = self.file().section_by_name("__text").unwrap().data().unwrap();
        text.chunks(4).filter(|&word| word == nop).count()
    }

    /// Does the dynamic loader's part, and calls `function`.
    fn run(&self, function: &str, path: u64) -> Behaviour {
        let file = self.file();
        let address = |name| file.symbol_by_name(name).unwrap().address();
        let data = |at| (at, pointers(address("_near"), DATA_BYTES.into()), Protection::ReadWrite);
        let mut regions = Vec::from([address("_near"), address("_far"), Self::IMPORTED].map(data));
        for section in file.sections() {
            let slots = |target: u64| target.to_le_bytes().repeat(section.size() as usize / 8);
            let (bytes, protection) = match (section.name().unwrap(), section.kind()) {
                ("__got", _) => (slots(Self::IMPORTED), Protection::ReadOnly),
                ("__la_symbol_ptr", _) => (slots(Self::CALLEE), Protection::ReadOnly),
                ("__stubs", _) | (_, SectionKind::Text) => {
                    (section.data().unwrap().into(), Protection::Execute)
                }
                _ => continue,
            };
            regions.push((section.address(), bytes, protection));
        }
        Behaviour::of(regions, Self::CALLEE, address(function), [address("_near"), path])
    }
}
