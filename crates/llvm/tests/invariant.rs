//! Which loads from memory that LLVM names may be rematerialised.

use regsplit_llvm::mir::Module;
use regsplit_llvm::{Lowered, Options};

/// Whether a load with this memory operand may be repeated, with `after` behind it.
fn has_remat(memory: &str, after: &str) -> bool {
    let text = format!(
        "---
name: f
body: |
  bb.0:
    liveins: $x0
    %0:gpr64common = COPY $x0
    %1:gpr64 = LDRXui %0, 1 :: ({memory})
    {after}
    $x0 = COPY %1
    RET_ReallyLR implicit $x0
..."
    );
    let module = Module::parse(&text).unwrap();
    let lowered = Lowered::new(module.functions()[0].parse().unwrap(), &Options::default());
    !lowered.unwrap().function().remats().is_empty()
}

#[test]
fn an_invariant_load_is_repeated_wherever_its_memory_must_still_exist() {
    let call = "BL @g, csr_aarch64_aapcs, implicit-def dead $lr, implicit $sp";
    assert!(has_remat("invariant load (s64) from @table + 8", call));
    assert!(has_remat("dereferenceable invariant load (s64) from %ir.p, !tbaa !5", call));
    assert!(has_remat("invariant load (s64) from %ir.p", ""));
    assert!(!has_remat("invariant load (s64) from %ir.p", call));
    assert!(!has_remat("invariant load (s64) from %ir.p", "DMB 11"));
    assert!(!has_remat("dereferenceable load (s64) from %ir.p", ""));
    assert!(!has_remat("volatile dereferenceable invariant load (s64) from %ir.p", ""));
}
