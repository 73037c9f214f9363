"""many_locals.py exits|catch LOCALS STEPS: WebAssembly text. Each step changes one local and may leave
for one label, by a branch or by an exception. All locals are read after the label."""
import random
import sys

shape, count, steps = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
random.seed(1)


def get():
    return f"(local.get {random.randrange(count)})"


def assign(value):
    return f"(local.set {random.randrange(count)} {value})"


if shape == "exits":
    body = "\n".join(f"{assign(f'(i64.add {get()} {get()})')} (br_if $out (i32.wrap_i64 {get()}))" for _ in range(steps))
else:
    calls = "\n".join(assign(f"(call $g {get()})") for _ in range(steps))
    body = f"(try_table (catch $e $out) {calls})"
print("(module (memory 1) (tag $e) (func $g (param i64) (result i64) (local.get 0))")
print(f'(func (export "f") (local{" i64" * count})')
print(*(f"(local.set {i} (i64.load offset={8 * i} (i32.const 0)))" for i in range(count)), sep="\n")
print(f"(block $out {body})")
print(*(f"(i64.store offset={8 * i} (i32.const 0) (local.get {i}))" for i in range(count)), "))", sep="\n")
