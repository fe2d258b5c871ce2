#include "nvvm/blame.h"

#include "ir/effects.h"
#include "ptx/snippet.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/xxhash.h>

namespace cujit::nvvm {
namespace {

using llvm::StringRef;

constexpr StringRef markerPrefix = "// inline_ptx ";

/// The instruction whose PTX ends with these lines, or goes on after them.
const ir::Inst* sourceOf(const ir::Module& module, llvm::ArrayRef<StringRef> lines) {
  const auto reversed = llvm::reverse(lines);
  const auto boundary = llvm::find_if(reversed, [](StringRef line) {
    return line.contains(markerPrefix) || line.trim().ends_with(" inline asm");
  });
  if (boundary == reversed.end())
    return nullptr;
  for (const auto& function : module.functions) {
    if (!function)
      continue;
    for (const ir::Block* block : function->blocks)
      for (const ir::Inst* inst : block->insts)
        if (inst->is(ir::Op::InlinePtx) && boundary->contains(inlinePtxMarker(*inst)))
          return inst;
  }
  return nullptr;
}

std::string complaintsAbout(const std::string& ptx, const ir::Options& options,
                            Architecture architecture) {
  try {
    link({{InputKind::Ptx, "cujit", ptx}}, options, architecture);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

} // namespace

std::string inlinePtxMarker(const ir::Inst& inst) {
  std::string identity = concat(inst.detail->text, '\0', inst.detail->constraints);
  const ptx::Snippet snippet(*inst.detail);
  const auto inputs = llvm::make_filter_range(snippet.constraints,
                                              [](ptx::Constraint each) { return each.isRead; });
  for (const auto [constraint, operand] : llvm::zip(inputs, inst.operands))
    if (constraint.isImmediate())
      identity += concat(',', operand->immediate);
  return markerPrefix.str() + llvm::utohexstr(llvm::xxh3_64bits(identity), true, 16);
}

void blameInlinePtx(const ir::Module& module, const ir::Options& options,
                    Architecture architecture) {
  if (!ir::uses(module, ir::Op::InlinePtx))
    return;
  const std::string ptx =
      compileNvvmIr(emitNvvmIr(module, options, architecture), options, architecture);
  const std::string log = complaintsAbout(ptx, options, architecture);
  const auto lines = llvm::to_vector(llvm::split(ptx, '\n'));
  // Such as "ptxas application ptx input, line 31; error   : Unknown symbol 'x'".
  for (const StringRef complaint : llvm::split(log, '\n')) {
    StringRef rest = complaint.split(", line ").second;
    size_t number = 0;
    if (rest.consumeInteger(10, number) || number == 0 || number > lines.size() ||
        rest.starts_with("; warning"))
      continue;
    if (const ir::Inst* inst = sourceOf(module, llvm::ArrayRef(lines).take_front(number)))
      throw TypingError(concat("inline PTX: the assembler refuses `",
                               lines[number - 1].trim().str(),
                               "`: ", rest.split(": ").second.trim().str()),
                        inst->location);
  }
}

} // namespace cujit::nvvm
