// Tells the Rust half what LLVM calls the parts of a function, for a dump.

#ifndef REGSPLIT_NAMES_H
#define REGSPLIT_NAMES_H

#include "Description.h"

namespace regsplit {

class Names {
public:
  Names(const llvm::MachineFunction &MF, const Description &Described);
  Names(const Names &) = delete;

  abi::Names View;

private:
  std::string File;
  std::vector<uint32_t> Blocks;
  std::vector<abi::Source> Sources;
};

} // namespace regsplit

#endif
