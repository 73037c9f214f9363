//! Runs a compiled program in strict mode, under a runtime that logs the state of every frame.

use std::cell::RefCell;

use regsplit_emit::LinkOptions;
use regsplit_jit::Compiled;
use regsplit_machine_ir::editable::Symbol;
use regsplit_machine_ir::sites::{Frame, Memory as _, SiteKind, SiteMap};
use regsplit_sim::{Arg, Fault, HostCall, Memory, Options, Protection, SimError, Simulator};

use super::{
    DERIVED_OFFSET, GUARD_RESULT, OBJECT_BYTES, OBJECT_COUNT, Program, Recorded, Tag, Trace,
};

const BASE: u64 = 0x1000_0000;
/// Too far for a direct call.
const HANDLER: u64 = 0x7_0000_0000;
const HOST: u64 = HANDLER + 4;

impl Program {
    pub(in crate::programs) fn run(
        &self,
        compiled: &Compiled,
        main: Symbol,
    ) -> Result<Trace, SimError> {
        let resolve = |name: &str| Some(if name == "host" { HOST } else { HANDLER });
        let image = compiled.program().link(BASE, resolve, &LinkOptions::default()).unwrap();
        let (sites, log) = (image.sites(), RefCell::new(Vec::new()));
        let mut options = Options::strict();
        (options.abi, options.stack_bytes, options.result_regs) = (compiled.abi(), 1 << 16, 1);
        let mut simulator = Simulator::new(options);
        for (segment, protection) in
            image.segments().iter().zip([Protection::Execute, Protection::ReadOnly])
        {
            simulator.map(segment.address, &segment.bytes[..], protection).unwrap();
        }
        simulator.set_sites(|pc| sites.function_at(pc).map(|(start, it)| (start, it.clone())));

        let handler = |call: &mut HostCall| {
            let frame = Frame::of_exit(call.next_address()?, call.memory())?;
            self.log_stack(frame, sites, call.memory_mut(), &mut log.borrow_mut())?;
            if sites.returning_to(frame.return_address()).unwrap().kind == SiteKind::Guard {
                frame.set_result(call.memory_mut(), GUARD_RESULT)?;
            }
            Ok(None)
        };
        let host = |call: &mut HostCall| {
            let object = call.next_i64()?;
            let frame = Frame::of_call(call.next_address()?, call.memory())?;
            self.log_stack(frame, sites, call.memory_mut(), &mut log.borrow_mut())?;
            Ok(Some(Arg::I64(object)))
        };
        simulator.define_host(HANDLER, handler).unwrap();
        simulator.define_host(HOST, host).unwrap();

        let heap = simulator.map_heap((OBJECT_COUNT * OBJECT_BYTES) as u32).unwrap();
        let object = |n: u64| heap + n % OBJECT_COUNT * OBJECT_BYTES;
        for n in 0..OBJECT_COUNT {
            simulator.memory_mut().store(object(n), n).unwrap();
            simulator.memory_mut().store(object(n) + 8, object(n + 1)).unwrap();
        }
        let args = [Arg::I64(1), Arg::I64(heap as i64)];
        let result = simulator.call(image.address(main).unwrap(), &args)?.x(0);
        Ok(Trace { log: log.take(), result })
    }

    fn log_stack(
        &self,
        innermost: Frame,
        sites: &SiteMap,
        memory: &mut Memory,
        log: &mut Vec<(Tag, Vec<u128>)>,
    ) -> Result<(), Fault> {
        for frame in innermost.stack(memory, |address| sites.function_at(address).is_some())? {
            let site = sites.returning_to(frame.return_address()).unwrap();
            // A stack map lists nothing but objects.
            frame.relocate(site, memory, |memory, object| memory.load(object).map(|_| object))?;
            let tag = site.tag.unwrap() as Tag;
            let state = site.state.iter().zip(&self.states[tag]).map(|(&value, kind)| {
                let bits = frame.read(value, memory)?;
                match kind {
                    Recorded::Reference(_) => memory.load(bits as u64).map(u128::from),
                    Recorded::Derived(_) => {
                        memory.load(bits as u64 - DERIVED_OFFSET as u64).map(u128::from)
                    }
                    _ => Ok(bits),
                }
            });
            log.push((tag, state.collect::<Result<_, _>>()?));
        }
        Ok(())
    }
}
