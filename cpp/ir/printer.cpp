#include "ir/printer.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/raw_ostream.h>

#include <array>
#include <charconv>

namespace cujit::ir {
namespace {

bool hasImmediate(const Inst& inst) {
  switch (inst.op) {
  case Op::Extract:
  case Op::Address:
  case Op::Atomic:
  case Op::Special:
  case Op::Hidden:
  case Op::Barrier:
  case Op::Warp:
  case Op::Fence:
  case Op::Bind:
  case Op::Call:
  case Op::Check: return true;
  default: return inst.immediate != 0;
  }
}

void printQuoted(llvm::raw_ostream& out, const std::string& text) {
  out << " \"";
  llvm::printEscapedString(text, out);
  out << '"';
}

class FunctionPrinter {
public:
  FunctionPrinter(const Function& function, llvm::raw_ostream& out)
      : function(function), out(out), valueNumbers(function.instCount()),
        blockNumbers(function.blockCount()) {
    uint32_t next = 0;
    for (const Inst* parameter : function.parameters)
      valueNumbers[parameter->id] = next++;
    for (const auto [position, block] : llvm::enumerate(function.blocks)) {
      blockNumbers[block->id] = static_cast<uint32_t>(position);
      for (const Inst* inst : block->insts)
        valueNumbers[inst->id] = hasValue(*inst) ? next++ : 0;
    }
  }

  void print() {
    static constexpr std::array conventions{"kernel ", "device ", "c "};
    out << conventions[static_cast<size_t>(function.convention)] << function.symbol << '(';
    llvm::interleaveComma(function.parameters, out, [&](const Inst* parameter) {
      printValue(*parameter);
      out << ": " << nameOf(parameter->type);
      printFlags(*parameter);
    });
    out << ')';
    printResults(function.results);
    out << '\n';
    for (const Block* block : function.blocks) {
      out << 'b' << blockNumbers[block->id] << ":\n";
      for (const Inst* inst : block->insts)
        printInst(*inst);
    }
  }

private:
  static bool hasValue(const Inst& inst) {
    return inst.type != Scalar::Void || (inst.detail && !inst.detail->results.empty());
  }

  void printValue(const Inst& value) {
    if (!value.isConst()) {
      out << '%' << valueNumbers[value.id];
    } else if (value.type == Scalar::Bool) {
      out << (value.immediate != 0 ? "true" : "false");
    } else if (isFloat(value.type)) {
      std::array<char, 32> digits{};
      std::to_chars(digits.data(), digits.data() + digits.size() - 1, value.floatValue());
      out << digits.data() << ':' << nameOf(value.type);
    } else {
      out << value.signedValue() << ':' << nameOf(value.type);
    }
  }

  void printResults(llvm::ArrayRef<Scalar> results) {
    if (!results.empty())
      out << " -> ";
    llvm::interleaveComma(results, out, [&](Scalar type) { out << nameOf(type); });
  }

  void printFlags(const Inst& inst) {
    static constexpr std::array names{" approximate", " nsw", " nuw", " readonly", " noalias"};
    for (const auto [bit, name] : llvm::enumerate(names))
      if ((inst.flags >> bit & 1U) != 0)
        out << name;
  }

  void printInst(const Inst& inst) {
    out << "  ";
    if (hasValue(inst)) {
      printValue(inst);
      out << ": " << nameOf(inst.type) << " = ";
    }
    out << nameOf(inst.op);
    if (hasImmediate(inst))
      out << '[' << inst.immediate << ']';
    const char* separator = " ";
    for (const Inst* operand : inst.operands) {
      out << std::exchange(separator, ", ");
      printValue(*operand);
    }
    for (const Block* block : inst.blocks)
      out << std::exchange(separator, ", ") << 'b' << blockNumbers[block->id];
    if (inst.detail) {
      for (const std::string* text : {&inst.detail->text, &inst.detail->constraints})
        if (!text->empty())
          printQuoted(out, *text);
      printResults(inst.detail->results);
    }
    printFlags(inst);
    out << '\n';
  }

  const Function& function;
  llvm::raw_ostream& out;
  std::vector<uint32_t> valueNumbers;
  std::vector<uint32_t> blockNumbers;
};

} // namespace

const char* nameOf(Scalar type) {
  static constexpr std::array names{"void", "bool", "i8",  "i16", "i32", "i64",
                                    "f16",  "bf16", "f32", "f64", "ptr"};
  return names[static_cast<size_t>(type)];
}

std::string print(const Function& function) {
  std::string text;
  llvm::raw_string_ostream out(text);
  FunctionPrinter(function, out).print();
  return text;
}

std::string print(const Module& module) {
  static constexpr std::array spaces{"local", "shared", "dynamic shared", "constant"};
  std::string text;
  llvm::raw_string_ostream out(text);
  for (const auto [position, buffer] : llvm::enumerate(module.buffers))
    out << "buffer " << position << ": " << spaces[static_cast<size_t>(buffer.space)] << ", "
        << buffer.size << " bytes, aligned to " << buffer.alignment << '\n';
  for (const auto [position, function] : llvm::enumerate(module.functions)) {
    if (!function)
      continue;
    out << "function " << position << ": ";
    FunctionPrinter(*function, out).print();
  }
  return text;
}

} // namespace cujit::ir
