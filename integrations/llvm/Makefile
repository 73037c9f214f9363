# Builds libregsplit_llvm.so in $(OUT). scripts/install-plugin runs this, and installs the result.

LLVM_CONFIG ?= llvm-config-22
OUT := target/release

CXX := $(shell $(LLVM_CONFIG) --bindir)/clang++
CXXFLAGS := $(patsubst -I%,-isystem %,$(shell $(LLVM_CONFIG) --cxxflags)) \
	-O2 -DNDEBUG -fPIC -fvisibility-inlines-hidden -Wall -Werror
OBJECTS := $(patsubst pass/%.cpp,$(OUT)/%.o,$(wildcard pass/*.cpp))
RUST := $(OUT)/libregsplit_llvm_plugin.a

$(OUT)/libregsplit_llvm.so: $(OBJECTS) $(RUST)
	$(CXX) -shared -o $@ $^ $(shell $(LLVM_CONFIG) --ldflags --libs) \
		-Wl,--exclude-libs,ALL,-Bsymbolic-functions,--gc-sections,--no-undefined,--strip-debug

$(OUT)/%.o: pass/%.cpp $(wildcard pass/*.h) Makefile
	@mkdir -p $(OUT)
	$(CXX) $(CXXFLAGS) -c $< -o $@

# Cargo knows when this is out of date.
$(RUST): FORCE
	@cargo build --release --quiet --target-dir target

FORCE:
