// Tells LLVM's debug information which arguments of a call are in a spill slot too.
//
// LLVM describes an argument by the instruction that fills its register just before the call: a
// copy of a callee-saved register, or a single reload. regsplit often needs none, since the value
// is in place and only saved for the call, or it reloads two at once. So the reload that would have
// done is put in front of the call, in a bundle behind a KILL. LLVM reads it there, but does not
// emit it.
//
//   STRXui $x0, $sp, 1              STRXui $x0, $sp, 1
//   BL @f                 ==>       KILL { $x0 = LDRXui $sp, 1 }
//                                   BL @f

#ifndef REGSPLIT_CALLSITES_H
#define REGSPLIT_CALLSITES_H

#include "llvm/Pass.h"

namespace regsplit {

/// A pass that must be the last before the code is emitted.
llvm::Pass *createCallSiteDescriber();

} // namespace regsplit

#endif
