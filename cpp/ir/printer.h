// The IR as text. Values and blocks are numbered in order, so equal code prints equally.
#pragma once

#include "ir/ir.h"

namespace cujit::ir {

const char* nameOf(Scalar type);

std::string print(const Function& function);
std::string print(const Module& module);

} // namespace cujit::ir
