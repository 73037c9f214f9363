//! Tuples whose lanes come and go one by one.

use regsplit_machine_ir::Inst;

use crate::outcome::{Inserted, allocate_text};

#[test]
fn lanes_go_from_ld3_through_lookups_to_st4_without_a_copy() {
    let source = "rir 1
function @encode {
entry:
    %to:gpr64, %from:gpr64, %n:gpr64, %alphabet:gpr64 = args
    %table = ld1x4_16b %alphabet
    %six = movi_16b 63
    jump -> loop
loop:
    %in, %from = ld3_16b_post %from, 48
    %a:fpr128 = move %in[lane 0]
    %b:fpr128 = move %in[lane 1]
    %c:fpr128 = move %in[lane 2]
    %i0 = ushr_16b %a, 2
    %b4 = ushr_16b %b, 4
    %a4 = shl_16b %a, 4
    %ab = orr_16b %a4, %b4
    %i1 = and_16b %ab, %six
    %c6 = ushr_16b %c, 6
    %b2 = shl_16b %b, 2
    %bc = orr_16b %b2, %c6
    %i2 = and_16b %bc, %six
    %i3 = and_16b %c, %six
    %o0 = tbl4_16b %table, %i0
    %o1 = tbl4_16b %table, %i1
    %o2 = tbl4_16b %table, %i2
    %o3 = tbl4_16b %table, %i3
    %out:qqqq[lane 0] = move %o0
    move %out[modify, lane 1], %o1
    move %out[modify, lane 2], %o2
    move %out[modify, lane 3], %o3
    %to = st4_16b_post %out, %to, 64
    %n = subs_x_imm %n, 1
    b_cond ne -> loop, done
done:
    return
}";
    let outcome = allocate_text(source);
    assert_eq!((outcome.inserted(), outcome.allocation.deleted.len()), (Inserted::NOTHING, 7));
}

#[test]
fn vector_tuple_wraps_from_v31_to_v0() {
    let source = "rir 1
function @lookup {
    allocatable x0-x7, v0-v2, v20, v31
entry:
    %table:gpr64, %p:gpr64 = args
    %index = ldr_q %p, 0
    %t = ld1x4_16b %table
    %r = tbl4_16b %t, %index
    str_q %r, %p, 0
    return
}";
    let outcome = allocate_text(source);
    assert_eq!(outcome.numbers(Inst::from_u32(3))[1..], [31, 20]);
    assert_eq!(outcome.inserted(), Inserted::NOTHING);
}

#[test]
fn dead_lanes_free_their_registers() {
    let source = "rir 1
function @one_of_four {
    allocatable x0-x7, v0-v3
entry:
    %p:gpr64 = args
    %t = ld1x4_16b %p
    %a = ldr_q %p, 64
    %b = ldr_q %p, 80
    %c = ldr_q %p, 96
    %d = fadd_4s %a, %b
    %e = fadd_4s %d, %c
    %f = fadd_4s %e, %t[lane 2]
    str_q %f, %p, 0
    return
}";
    assert_eq!(allocate_text(source).inserted(), Inserted::NOTHING);
}

#[test]
fn only_live_lanes_are_spilled_around_a_call() {
    let source = "rir 1
extern @g
function @two_of_four {
entry:
    %p:gpr64 = args
    %t = ld1x4_16b %p
    call @g()
    %sum = fadd_4s %t[lane 1], %t[lane 3]
    return %sum
}";
    let Inserted { spills, reloads, .. } = allocate_text(source).inserted();
    assert_eq!((spills, reloads), (2, 2));
}

#[test]
fn casp_loop_keeps_the_old_value_with_two_copies() {
    let source = "rir 1
function @add_wide {
entry:
    %p:gpr64, %dlo:gpr64, %dhi:gpr64 = args
    %lo0, %hi0 = ldp_x %p, 0
    jump -> retry(%lo0, %hi0)
retry(%lo:gpr64, %hi:gpr64):
    %nlo = adds_x %lo, %dlo
    %nhi = adc_x %hi, %dhi
    %old:xpair[lane 0] = move %lo
    move %old[modify, lane 1], %hi
    %new:xpair[lane 0] = move %nlo
    move %new[modify, lane 1], %nhi
    %seen = caspal_x %old, %new, %p
    %slo:gpr64 = move %seen[lane 0]
    %shi:gpr64 = move %seen[lane 1]
    cmp_x %slo, %lo
    ccmp_x %shi, %hi, 0, eq
    b_cond ne -> retry(%slo, %shi), done
done:
    return %lo, %hi
}";
    assert_eq!(
        allocate_text(source).inserted_in_loops(),
        Inserted { moves: 2, ..Inserted::NOTHING }
    );
}
