/* Runs a Lua script of calls, tables, strings, closures and arithmetic. */
#include <stdio.h>

#include "lauxlib.h"
#include "lualib.h"

static const char SCRIPT[] =
    "local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end\n"
    "print('fib', fib(24))\n"

    "local seed, numbers = 1, {}\n"
    "for i = 1, 20000 do seed = (seed * 1103515245 + 12345) % 2147483648; numbers[i] = seed end\n"
    "table.sort(numbers, function(a, b) return a > b end)\n"
    "print('sorted', numbers[1], numbers[10000], numbers[20000])\n"

    "local words, counts = {}, {}\n"
    "for i = 1, 20000 do words[i] = string.format('w%x', numbers[i] % 997) end\n"
    "local text = table.concat(words, ' ')\n"
    "for word in text:gmatch('%w+') do counts[word] = (counts[word] or 0) + 1 end\n"
    "print('words', #text, counts.w1f, select(2, text:gsub('w(%d)%d', '%1')))\n"

    "local function tree(depth) return depth == 0 and {} or {tree(depth - 1), tree(depth - 1)} end\n"
    "local function size(node) return 1 + (node[1] and size(node[1]) + size(node[2]) or 0) end\n"
    "local nodes = 0\n"
    "for _ = 1, 20 do nodes = nodes + size(tree(10)) end\n"
    "print('trees', nodes)\n"

    "local inside = 0\n"
    "for y = -1, 1, 1 / 32 do for x = -2, 1, 1 / 32 do\n"
    "  local re, im, steps = 0, 0, 0\n"
    "  while steps < 50 and re * re + im * im < 4 do\n"
    "    re, im, steps = re * re - im * im + x, 2 * re * im + y, steps + 1\n"
    "  end\n"
    "  inside = inside + steps // 50\n"
    "end end\n"
    "print('mandelbrot', inside)\n";

int main(void) {
    lua_State *state = luaL_newstate();
    luaL_requiref(state, "_G", luaopen_base, 1);
    luaL_requiref(state, "string", luaopen_string, 1);
    luaL_requiref(state, "table", luaopen_table, 1);
    if (luaL_dostring(state, SCRIPT)) {
        fprintf(stderr, "%s\n", lua_tostring(state, -1));
        return 1;
    }
    lua_close(state);
    return 0;
}
