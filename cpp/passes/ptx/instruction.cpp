#include "passes/ptx/instruction.h"

#include "passes/ptx/constants.h"

#include <llvm/ADT/StringExtras.h>

namespace cujit::passes {
namespace {

using llvm::StringRef;
using ptx::Tokens;

Inst* addressOf(Builder& builder, ir::Module& module, std::optional<size_t>& position,
                const ir::Buffer& buffer) {
  if (!position) {
    position = module.buffers.size();
    module.buffers.push_back(buffer);
  }
  return builder.emit(Op::Address, Scalar::Ptr, {}, *position);
}

std::string describe(Scalar scalar) {
  return scalar == Scalar::Bool ? "a predicate" : concat(bitWidth(scalar), " bits");
}

} // namespace

Inst* PtxState::carry(Builder& builder) {
  return addressOf(builder, module, carryBuffer, {.space = ir::Space::Local, .size = 1});
}

Inst* PtxState::sharedBase(Builder& builder) {
  // Code that builds shared addresses from bits relies on their keeping their alignment.
  return addressOf(builder, module, sharedBuffer,
                   {.space = ir::Space::DynamicShared, .alignment = 16});
}

PtxInstruction::PtxInstruction(Builder& builder, const ptx::Statement& statement,
                               PtxRegisters& registers, PtxState& state)
    : builder(builder), state(state), opcode(statement.opcode()), statement(statement),
      registers(registers), modifiers(llvm::drop_begin(llvm::split(statement.name(), '.'))),
      operands(ptx::split(statement.arguments(), ",")) {}

StringRef PtxInstruction::take(StringRef choices) {
  auto* found =
      llvm::find_if(modifiers, [&](StringRef each) { return ptx::isAmong(each, choices); });
  if (found == modifiers.end())
    return {};
  const StringRef modifier = *found;
  modifiers.erase(found);
  return modifier;
}

StringRef PtxInstruction::require(StringRef choices) {
  const StringRef modifier = take(choices);
  if (modifier.empty())
    refuse("it needs one of ." + llvm::join(llvm::split(choices, ' '), " ."));
  return modifier;
}

PtxType PtxInstruction::takeType(StringRef choices) {
  const auto* first = llvm::find_if(modifiers, PtxType::named);
  if (first != modifiers.end() && !ptx::isAmong(*first, choices))
    refuse("its type must be one of ." + llvm::join(llvm::split(choices, ' '), " ."));
  return *PtxType::named(require(choices));
}

bool PtxInstruction::mentionsFloat() const {
  return llvm::any_of(modifiers,
                      [](StringRef each) { return PtxType::named(each) && each.contains('f'); });
}

void PtxInstruction::expect(size_t operandCount) const {
  if (!modifiers.empty())
    refuse(concat("it does not take .", modifiers.front().str(), " here"));
  if (operands.size() != operandCount)
    fail(statement.name().str(), " takes ", operandCount, " operands, not ", operands.size());
}

void PtxInstruction::refuse(const std::string& reason) const {
  ptx::fail("the CPU cannot run `", statement.name().str(), "`: ",
            reason.empty() ? "it is not among the scalar instructions that cujit translates"
                           : reason);
}

std::vector<Tokens> PtxInstruction::elements(size_t position) const {
  const Tokens tokens = operands[position];
  if (tokens.size() > 2 && tokens.front().is("{") && tokens.back().is("}"))
    return ptx::split(tokens.drop_front().drop_back(), ",");
  return {tokens};
}

Inst* PtxInstruction::registerValue(Tokens tokens) const {
  const auto position = tokens.size() == 1 ? registers.find(tokens.front()) : std::nullopt;
  return position ? registers.values[*position] : nullptr;
}

int64_t PtxInstruction::integer(Tokens tokens) const {
  if (tokens.empty())
    fail("an operand is missing");
  if (registerValue(tokens))
    fail("`", ptx::spell(tokens), "` must be a constant, such as an \"n\" operand");
  if (tokens.front().kind == ptx::Token::Word && tokens.front().text.starts_with('%'))
    ptx::fail("the CPU cannot read `", tokens.front().text,
              "`: it is neither declared nor among the special registers that cujit translates");
  return evaluateInteger(tokens, registers);
}

void PtxInstruction::checkSize(Tokens tokens, Scalar held, Scalar wanted, Fit fit) const {
  if (bitWidth(held) != bitWidth(wanted) && (fit == Exact || bitWidth(held) < bitWidth(wanted)))
    fail("`", ptx::spell(tokens), "` holds ", describe(held), " where the instruction takes ",
         describe(wanted));
}

Inst* PtxInstruction::read(Tokens tokens, PtxType type, Fit fit) {
  if (type.scalar == Scalar::Bool && tokens.size() == 2 && tokens.front().is("!"))
    return builder.bitNot(read(tokens.drop_front(), type));
  Inst* value = registerValue(tokens);
  if (!value && tokens.size() == 1 && (value = specialRegister(builder, tokens.front().text)))
    fit = OrWider;
  if (value) {
    checkSize(tokens, value->type, type.scalar, fit);
    return builder.bitcast(builder.resize(value, type.raw(), false), type.scalar);
  }
  if (Inst* literal = floatLiteral(builder, tokens)) {
    if (isFloat(type.scalar))
      return builder.emit(Op::FCast, type.scalar, {literal});
    checkSize(tokens, literal->type, type.scalar, Exact);
    return builder.bitcast(literal, type.scalar);
  }
  const int64_t number = integer(tokens);
  if (isFloat(type.scalar))
    fail("`", ptx::spell(tokens), "` is an integer where the instruction takes a float");
  return type.scalar == Scalar::Bool ? builder.boolean(number != 0)
                                     : builder.integer(type.scalar, number);
}

void PtxInstruction::write(Tokens tokens, Inst* value, Fit fit, bool isSigned) {
  if (tokens.size() == 1 && tokens.front().is("_"))
    return;
  if (!registerValue(tokens))
    fail("`", ptx::spell(tokens), "` is not a declared register or an output");
  Inst*& held = registers.values[*registers.find(tokens.front())];
  checkSize(tokens, held->type, value->type, fit);
  held = builder.resize(builder.bitcast(value, PtxType{value->type}.raw()), held->type, isSigned);
}

void PtxInstruction::writeBoth(Inst* first, Inst* second) {
  const std::vector<Tokens> sides = ptx::split(operands[0], "|");
  if (sides.size() != 2)
    return write(first);
  write(sides[0], first);
  write(sides[1], second);
}

Inst* PtxInstruction::readCarry() {
  if (!state.setsCarry)
    fail("the carry is read before any instruction with .cc has set it");
  return builder.ne(builder.load(Scalar::I8, state.carry(builder), 1), builder.zero(Scalar::I8));
}

void PtxInstruction::writeCarry(Inst* flag) {
  state.setsCarry = true;
  builder.store(state.carry(builder), builder.resize(flag, Scalar::I8, false), 1);
}

} // namespace cujit::passes
