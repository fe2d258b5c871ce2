#include "builtins/context.h"

#include "builtins/casts.h"
#include "builtins/join.h"

#include <llvm/ADT/StringRef.h>

namespace cujit::builtins {

using ir::Block;
using ir::Inst;
using ir::Op;

void failNotConstant(const std::string& what) {
  TypingError error("RequireLiteralValue: " + what +
                    " must be known while compiling: use a literal, a global, a closure "
                    "value or an argument annotated cuda.Constant");
  error.wantsConstant = true;
  throw TypingError(error);
}

Value Context::callLibrary(const std::string& name, Arguments arguments) {
  const auto [file, routine] = llvm::StringRef(name).rsplit('.');
  const py::module_ library = py::module_::import(("cujit.library." + file.str()).c_str());
  return call(constant(library.attr(routine.str().c_str())), arguments, {});
}

Inst* Context::allocate(ir::Buffer buffer) {
  std::vector<ir::Buffer>& buffers = module().buffers;
  buffers.push_back(std::move(buffer));
  return emit(Op::Address, Scalar::Ptr, {}, buffers.size() - 1);
}

Inst* Context::constantBytes(std::string bytes, unsigned alignment) {
  const uint64_t size = bytes.size();
  return allocate({.space = ir::Space::Constant,
                   .size = size,
                   .alignment = alignment,
                   .contents = std::make_shared<const std::string>(std::move(bytes))});
}

Inst* Context::floatOp(Op op, llvm::ArrayRef<Inst*> operands) {
  return emit(op, ir::isComparison(op) ? Scalar::Bool : operands.front()->type, operands, 0,
              nullptr, settings.fastmath ? ir::Approximate : 0);
}

Inst* Context::fusable(Op op, Inst* left, Inst* right) {
  Inst* result = floatOp(op, {left, right});
  return result->is(op) ? withTraits(result, Fusable) : result;
}

Inst* Context::math(const std::string& name, Scalar result, llvm::ArrayRef<Inst*> operands) {
  return emit(Op::Math, result, operands, 0, ir::makeDetail(name),
              settings.fastmath ? ir::Approximate : 0);
}

Value Context::choose(Inst* condition, llvm::function_ref<Value()> ifTrue,
                      llvm::function_ref<Value()> ifFalse) {
  if (condition->isConst())
    return condition->immediate != 0 ? ifTrue() : ifFalse();
  std::array<Block*, 2> sides{function().newBlock(), function().newBlock()};
  branch(condition, sides[0], sides[1]);
  std::array<Value, 2> outcomes;
  for (const auto [side, outcome, compute] :
       llvm::zip(sides, outcomes, std::array{ifTrue, ifFalse})) {
    enter(side);
    outcome = compute();
    side = block();
  }
  Description joined{types::none};
  const bool hasResult = outcomes[0] && outcomes[1];
  if (hasResult)
    joined = joinDescriptions(describeValue(*this, outcomes[0]), describeValue(*this, outcomes[1]));
  if (!joined.type)
    fail("the result would be either ", outcomes[0].type, " or ", outcomes[1].type);

  Block* meeting = function().newBlock();
  for (const auto [side, outcome] : llvm::zip(sides, outcomes)) {
    resume(side);
    outcome = hasResult ? convert(*this, outcome, joined.type) : noneValue();
    side = block();
    jump(meeting);
  }
  enter(meeting);
  ir::Insts phis;
  for (const auto [first, second] : llvm::zip(outcomes[0].parts, outcomes[1].parts)) {
    phis.push_back(phi(first->type));
    ir::addIncoming(phis.back(), first, sides[0]);
    ir::addIncoming(phis.back(), second, sides[1]);
  }
  return hasResult ? describedValue(*this, joined, phis) : Value();
}

void Context::repeat(Inst* count, llvm::function_ref<void(Inst*)> body) {
  Block* before = block();
  Block* header = function().newBlock();
  Block* inside = function().newBlock();
  Block* after = function().newBlock();
  jump(header);
  enter(header);
  Inst* counter = phi(Scalar::I64);
  ir::addIncoming(counter, i64(0), before);
  branch(slt(counter, count), inside, after);
  enter(inside);
  body(counter);
  Inst* next = emit(Op::Add, Scalar::I64, {counter, i64(1)}, 0, nullptr, ir::NoSignedWrap);
  ir::addIncoming(counter, next, block());
  jump(header);
  enter(after);
}

bool Context::has(const Value& value, Trait trait) const {
  return value.type->isNumber() && (traitsOf(value.part()) & trait) != 0;
}

Inst* Context::withTraits(Inst* part, uint8_t wanted) {
  if ((wanted & ~traitsOf(part)) == 0)
    return part;
  wanted |= traitsOf(part);
  if (part->isConst()) {
    Inst* copy = function().newInst(Op::Const, part->type);
    copy->immediate = part->immediate;
    part = copy;
  }
  traits[part] = wanted;
  return part;
}

Value Context::withTraits(Value value, uint8_t wanted) {
  for (Inst*& part : value.parts)
    part = withTraits(part, wanted);
  return value;
}

} // namespace cujit::builtins
