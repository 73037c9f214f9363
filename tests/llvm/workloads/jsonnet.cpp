// Parses and evaluates a Jsonnet program, which sorts, formats and inherits.
#include <cstdio>

#include "core/desugarer.h"
#include "core/parser.h"
#include "core/static_analysis.h"
#include "core/vm.h"

static const char *const program = R"(
local fibonacci(n) = if n < 2 then n else fibonacci(n - 1) + fibonacci(n - 2);
local Service = { name: error 'no name', port: 80, address: '%s:%05d' % [self.name, self.port] };
{
  fibonacci: fibonacci(12),
  sorted: std.sort([i * 7919 % 101 for i in std.range(1, 20)]),
  services: { ['s' + i]: Service { name: 'host' + i, port+: i } for i in std.range(1, 4) },
  text: std.base64(std.manifestJsonEx(self.services.s1, ' ')),
}
)";

int main() {
    Allocator allocator;
    Tokens tokens = jsonnet_lex("workload", program);
    AST *tree = jsonnet_parse(&allocator, tokens);
    jsonnet_desugar(&allocator, tree, nullptr);
    jsonnet_static_analysis(tree);
    std::puts(jsonnet_vm_execute(&allocator, tree, {}, 500, 1000, 2.0, {}, nullptr, nullptr, false).c_str());
}
