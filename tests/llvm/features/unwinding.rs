// Rust panics that unwind through destructors, and are caught.
// flags: -Cpanic=unwind
// configurations: O2 debug
// has: landing-pad
// refused as MIR: landing pads are not supported
use std::cell::RefCell;
use std::hint::black_box;
use std::panic::{self, AssertUnwindSafe};

struct Guard<'a>(&'a RefCell<Vec<u64>>, u64);

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        self.0.borrow_mut().push(self.1);
    }
}

#[inline(never)]
fn descend(log: &RefCell<Vec<u64>>, table: &[u64], depth: usize) -> u64 {
    let mut guard = Guard(log, depth as u64);
    let name = format!("level {depth}");
    guard.1 += table[depth] * 10;
    let share = 1000 / black_box(table[depth]);
    guard.1 += share * 100;
    share + name.len() as u64 + if depth < 4 { descend(log, table, depth + 1) } else { 0 }
}

fn main() {
    panic::set_hook(Box::new(|_| {}));
    for table in [&[1, 2, 3, 4, 5][..], &[7, 8, 0, 9, 1], &[3, 6]] {
        let log = RefCell::new(Vec::new());
        let result = panic::catch_unwind(AssertUnwindSafe(|| descend(&log, black_box(table), 0)));
        println!("{:?} {:?}", result.ok(), log.borrow());
    }
}
