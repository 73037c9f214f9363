//! The functions of the host that compiled code calls. The code gives each the VM that it runs in, and
//! the address by which its frames are found.

use regsplit::ir::sites::SiteKind;
use regsplit::jit::{ActiveFrame, CodeCache, Suspended};

use crate::codegen::{ALLOCATE, CACHE_TAG, EXIT_STUB, GENERIC, INTERPRET, MISS, VM_REG, untag};
use crate::heap::Value;
use crate::interpreter::Vm;
use crate::jit::{Jit, host_name};

pub(crate) fn import(cache: &CodeCache) {
    cache.import(&host_name(EXIT_STUB), side_exit as unsafe extern "C-unwind" fn(_));
    cache.import(
        &host_name(INTERPRET),
        interpret as unsafe extern "C-unwind" fn(_, _, _, _, _, _, _) -> _,
    );
    cache.import(&host_name(ALLOCATE), allocate as unsafe extern "C-unwind" fn(_, _, _) -> _);
    cache.import(&host_name(GENERIC), generic as unsafe extern "C-unwind" fn(_, _, _, _, _) -> _);
    cache.import(&host_name(MISS), miss as unsafe extern "C-unwind" fn(_, _, _, _) -> _);
}

/// Runs `work` with the frames at `place` known to the collector.
///
/// # Safety
/// `vm` must be what the code was entered with.
unsafe fn suspend<T>(vm: *mut (), place: Suspended, work: impl FnOnce(&mut Vm) -> T) -> T {
    // SAFETY: the VM lent itself to the code, and is waiting for it.
    let vm = unsafe { &mut *vm.cast::<Vm>() };
    vm.suspended.push(place);
    let result = work(vm);
    vm.suspended.pop();
    result
}

fn jit<'a>(vm: &'a mut Vm) -> &'a mut Jit {
    vm.jit.as_mut().expect("compiled code is running")
}

/// The innermost compiled function, and the tag of its call or side exit.
fn innermost(vm: &mut Vm) -> (ActiveFrame, u64) {
    let place = vm.suspended[vm.suspended.len() - 1];
    let frame = jit(vm).cache.frames(place).next().expect("compiled code is waiting");
    let tag = frame.tag().expect("the site has a tag");
    (frame, tag)
}

/// A poll collects. After a guard or a fault, the interpreter finishes the function.
unsafe extern "C-unwind" fn side_exit(saved: u64) {
    // SAFETY: this is the exit stub's handler.
    let place = unsafe { Suspended::at_exit(saved) };
    let handle = |vm: &mut Vm| {
        let (frame, tag) = innermost(vm);
        match frame.site().map(|site| site.kind) {
            Some(SiteKind::Poll) => {
                vm.events.polls += 1;
                return vm.collect(0);
            }
            Some(SiteKind::Fault) => vm.events.null_faults += 1,
            _ => vm.events.failed_guards += 1,
        }
        let (id, pc) = untag(tag);
        jit(vm).invalidate(id, pc).expect("the adapter fits");
        place.set_result(vm.interpret(id, pc, &frame.state()));
    };
    // SAFETY: the entry has put the VM in that register.
    unsafe { suspend(place.register(VM_REG) as *mut (), place, handle) }
}

unsafe extern "C-unwind" fn interpret(
    a: Value,
    b: Value,
    c: Value,
    d: Value,
    vm: *mut (),
    id: usize,
    record: u64,
) -> Value {
    let call = |vm: &mut Vm| vm.call(id, &[a, b, c, d][..vm.program.functions[id].params]);
    // SAFETY: this is the host function of a runtime entry, as are those below.
    unsafe { suspend(vm, Suspended::at_call(record), call) }
}

unsafe extern "C-unwind" fn allocate(vm: *mut (), shape: usize, record: u64) -> Value {
    // SAFETY: as above.
    unsafe { suspend(vm, Suspended::at_call(record), |vm| vm.allocate(shape)) }
}

unsafe extern "C-unwind" fn generic(
    vm: *mut (),
    tag: u64,
    a: Value,
    b: Value,
    record: u64,
) -> Value {
    let (id, pc) = untag(tag);
    let operate = |vm: &mut Vm| vm.operate(&vm.program.functions[id].code[pc], a, b);
    // SAFETY: as above.
    unsafe { suspend(vm, Suspended::at_call(record), operate) }
}

/// The offset of `field` in `object`, or else 0. The caller's inline cache remembers it.
unsafe extern "C-unwind" fn miss(vm: *mut (), object: Value, field: usize, record: u64) -> u64 {
    let look_up = |vm: &mut Vm| {
        let Some(word) = vm.find_field(object, field) else { return 0 };
        let (offset, shape, (caller, tag)) =
            (8 * word as u64, *vm.heap.word(object, 0), innermost(vm));
        let patched = caller.function().patch_constant(tag | CACHE_TAG, offset << 32 | shape);
        patched.expect("the instruction has an inline cache");
        vm.events.patches += 1;
        offset
    };
    // SAFETY: as above.
    unsafe { suspend(vm, Suspended::at_call(record), look_up) }
}
