//! Tags and patch sites.

use regsplit_machine_ir::aarch64::MachineInst;
use regsplit_machine_ir::sites::{CodeSite, SiteKind, Store};
use regsplit_sim::{Arg, Protection};

use crate::common::{BASE, Built, build, lines, load};

fn mnemonic_at(built: &Built, offset: u32) -> &'static str {
    let word = built.code().bytes()[offset as usize..].first_chunk().unwrap();
    MachineInst::decode(u32::from_le_bytes(*word)).unwrap().desc().mnemonic()
}

#[test]
fn tags_come_back_by_offset_at_their_own_instructions() {
    let built = build(
        "extern @add_one
        function @f {
            allocatable x0-x2
            stack0 size 16 align 16
            %a:gpr64 = args
            %k:gpr64 = const 7 !tag(1)
            cbz_x %a -> trap, more !tag(2)
        trap:
            brk 3 !tag(3)
        more:
            %b:gpr64 = call @add_one(%a) !tag(4)
            frame_store.8 %b, stack0+8 !tag(5)
            frame_store.8 %b, stack0 !tag(6)
            %c = copy %k !tag(7)
            %d = madd_x %b, %c, %a !tag(8)
            return %d
        }",
    );
    let sites = built.code().sites();
    let tags = Vec::from_iter(sites.iter().map(|site| site.tag.unwrap()));
    assert_eq!(tags, [1, 2, 4, 5, 6, 7, 8, 3]);
    for (tag, mnemonic) in
        [(1, "movz"), (2, "cbz"), (3, "brk"), (4, "bl"), (5, "str"), (6, "str"), (8, "madd")]
    {
        let site = sites.tagged(tag).unwrap();
        assert_eq!(
            (mnemonic_at(&built, site.offset), sites.at(site.offset)),
            (mnemonic, Some(site))
        );
        assert!(built.code().origin(site.offset).is_some());
    }
    let call = sites.tagged(4).unwrap();
    assert_eq!((call.kind, sites.returning_to(call.offset + 4)), (SiteKind::Call, Some(call)));
    assert_eq!(sites.latest(sites.tagged(8).unwrap().offset + 4).unwrap().tag, Some(8));
    assert_eq!((sites.tagged(9), sites.at(0), built.run(&[2])), (None, None, 23));
    // A constant that is a site is not rematerialised, though it lives across the call.
    assert_eq!(built.insts().iter().filter(|inst| inst.contains("#7")).count(), 1);
}

/// Adds two constants and a call's result, or else gives 1. `padding` instructions follow them.
pub(crate) fn patch_sites(padding: usize) -> String {
    format!(
        "function @f {{
            %a:gpr64 = const 100 !patchable !tag(1)
            %b:gpr64 = const 100 !patchable !tag(2)
            %c:gpr64 = call @ten() !patchable !tag(3)
            {}
            patchable_branch -> relay, sum !tag(4)
        sum:
            %s = add_x %a, %b
            %s = add_x %s, %c
            return %s
        relay:
            jump -> other
        other:
            %one:gpr64 = const 1
            return %one
        }}
        function @ten {{\n%k:gpr64 = const 10\nreturn %k\n}}
        function @twenty {{\n%k:gpr64 = const 20\nreturn %k\n}}",
        lines(padding, |_| "nop".into())
    )
}

pub(crate) fn apply(text: &mut [u8], store: Store) {
    let (address, bytes) = match store {
        Store::Inst { address, word } => (address, word.to_le_bytes().to_vec()),
        Store::Literal { address, bits } => (address, bits.to_le_bytes().to_vec()),
    };
    assert!(address.is_multiple_of(bytes.len() as u64));
    text[(address - BASE) as usize..][..bytes.len()].copy_from_slice(&bytes);
}

#[test]
fn one_aligned_store_patches_a_constant_a_call_or_a_branch() {
    // With the last, the constants are out of reach of the pool.
    for padding in [0, 1, 270_000] {
        let built = build(&patch_sites(padding));
        let (image, site) =
            (built.image(), |tag| -> &CodeSite { built.code().sites().tagged(tag).unwrap() });
        let twenty = image.address(built.module.symbol_named("twenty").unwrap()).unwrap();
        let mut simulator = load(&image);
        let mut after = |store: Option<Store>| {
            let mut text = simulator.unmap(BASE).unwrap();
            apply(&mut text, store.unwrap());
            simulator.map(BASE, text, Protection::Execute).unwrap();
            simulator.call(BASE, &[Arg::I64(0)]).unwrap().x(0)
        };
        assert_eq!((built.run(&[]), built.code().align()), (210, 8));
        assert_eq!(after(site(1).patch_constant(BASE, 1 << 40)), (1 << 40) + 110);
        assert_eq!(after(site(2).patch_constant(BASE, 5)), (1 << 40) + 15);
        assert_eq!(after(site(3).patch_call(BASE, twenty)), (1 << 40) + 25);
        assert_eq!(after(site(4).patch_branch(BASE, true)), 1);
        assert_eq!(after(site(4).patch_branch(BASE, false)), (1 << 40) + 25);
        assert_eq!(
            (site(3).patch_call(BASE, 1 << 40), site(1).patch_branch(BASE, true)),
            (None, None)
        );
    }
}
