-- A little of everything that the interpreter, its compiler and its libraries do.
local state = 7
local function next(bound)
  state = (state * 1103515245 + 12345) & 0x7fffffff
  return (state >> 8) % bound + 1
end

local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end
print("calls", fib(23))

local composite, primes = {}, 0
for n = 2, 60000 do
  if not composite[n] then
    primes = primes + 1
    for multiple = n * n, 60000, n do composite[multiple] = true end
  end
end
print("sieve", primes)

local inside = 0
for row = -20, 20 do
  for column = -40, 20 do
    local x, y, steps = 0.0, 0.0, 0
    while steps < 60 and x * x + y * y < 4 do
      x, y, steps = x * x - y * y + column / 20, 2 * x * y + row / 20, steps + 1
    end
    inside = inside + math.sqrt(steps)
  end
end
print("floats", string.format("%.6f", inside))

local function tree(depth) return depth == 0 and {} or { tree(depth - 1), tree(depth - 1) } end
local function size(node) return node[1] and 1 + size(node[1]) + size(node[2]) or 1 end
local nodes = 0
for _ = 1, 12 do nodes = nodes + size(tree(10)) end
print("garbage", nodes)

local words = {}
for i = 1, 5000 do
  local letters = {}
  for j = 1, next(5) do letters[j] = string.char(96 + next(9)) end
  words[i] = table.concat(letters)
end
local text, counts, distinct = table.concat(words, " "), {}, 0
for word in text:gmatch("%a+") do counts[word] = (counts[word] or 0) + 1 end
for _ in pairs(counts) do distinct = distinct + 1 end
table.sort(words, function(a, b) return #a < #b or #a == #b and a < b end)
print("strings", distinct, words[2500], select(2, text:gsub("(%w)%1", string.upper)), #text:reverse():rep(3))

local Vector = {}
Vector.__index = Vector
Vector.__add = function(a, b) return setmetatable({ x = a.x + b.x, y = a.y + b.y }, Vector) end
function Vector:length() return math.abs(self.x) + math.abs(self.y) end
local position, travelled = setmetatable({ x = 0, y = 0 }, Vector), 0
for _ = 1, 8000 do
  position = position + { x = next(3) - 2, y = next(3) - 2 }
  travelled = travelled + position:length()
end
print("objects", travelled)

local total, failures = 0, 0
for value in coroutine.wrap(function() for i = 1, 5000 do coroutine.yield(i) end end) do
  local ok, result = pcall(function(...) if value % 7 == 0 then error({}) end return select("#", ...) + value end, 1, 2)
  if ok then total = total + result else failures = failures + 1 end
end
print("control", total, failures)

local compiled = 0
for i = 1, 400 do
  local source = ("local t = { a = %d, 'x', [2.5] = true } for i = 1, 3 do if t.a > i and not t.b then t.a = t.a // 2 + #t[1] else break end end return function() return t.a end"):format(i)
  compiled = compiled + load(string.dump(load(source)))()()
end
print("compiler", compiled, string.unpack("<i4", string.pack("<i4", compiled)), utf8.len("añb"))
