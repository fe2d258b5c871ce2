#include "builtins/printing.h"

#include "builtins/casts.h"
#include "builtins/families.h"
#include "ir/error_record.h"

#include <llvm/ADT/StringExtras.h>

namespace cujit::builtins {
namespace {

using ir::Inst;

/// The part of Python's format specification that printf can express.
struct FormatSpec {
  explicit FormatSpec(llvm::StringRef text) {
    const std::string whole = text.str();
    if (text.size() > 1 && text[0] == ' ' && llvm::is_contained("<>", text[1]))
      text = text.drop_front();
    const auto take = [&](llvm::StringRef choices) {
      const llvm::StringRef taken = text.take_front(!text.empty() && choices.contains(text[0]));
      text = text.drop_front(taken.size());
      return taken.str();
    };
    const auto takeDigits = [&] {
      const llvm::StringRef digits = text.take_while(llvm::isDigit).take_front(3);
      text = text.drop_front(digits.size());
      return digits.str();
    };
    alignment = take("<>");
    sign = take("+- ");
    flags = take("#");
    width = takeDigits();
    if (text.consume_front("."))
      precision = "." + takeDigits();
    code = take("dxXoeEfFgGs%");
    if (!text.empty() || precision == "." || (alignment == "<" && width.starts_with("0")))
      fail("kernels do not support the format specification '", whole, "'");
  }

  bool isFor(llvm::StringRef codes) const { return !code.empty() && codes.contains(code[0]); }

  std::string directive(const std::string& ending, bool isText = false) const {
    const bool isLeft = alignment == "<" || (alignment.empty() && isText);
    return concat("%", isLeft && !width.empty() ? "-" : "", sign == "-" ? "" : sign, flags, width,
                  precision, ending);
  }

  std::string alignment, sign, flags, width, precision, code;
};

/// Builds one printf call.
class Printer {
public:
  explicit Printer(Context& context) : context(context) {}

  void literal(llvm::StringRef text) {
    for (const char character : text) {
      if (character == '\0')
        fail("print() cannot print a NUL character");
      format.append(character == '%' ? 2 : 1, character);
    }
  }

  void value(const Value& item, const FormatSpec& spec = FormatSpec("")) {
    if (item.type->isInternal("field"))
      return value(item.member(0), FormatSpec(*constantString(item.member(1))));
    if (item.type->isInternal("text"))
      return sequence(item.members(), "");
    if (item.is(Kind::Tuple) || item.type->isInternal("dim3"))
      return tuple(item.members());
    if (item.isNone() || item.is(Kind::Object))
      return literal(py::str(constantObject(item))
                         .attr("encode")("utf-8", "backslashreplace")
                         .cast<std::string>());
    if (item.is(Kind::Enum))
      return value({item.type->element, item.parts}, spec);
    if (item.is(Kind::String))
      return text(item.part(), spec);
    if (item.is(Kind::Chars) && item.type->bits == 8)
      return argument(concat("%.", item.type->count, "s"), item.part());
    if (item.is(Kind::Complex))
      return complex(item, spec);
    if (!item.type->isReal())
      fail("print() cannot print ", item.type);
    real(item, spec);
  }

  void sequence(Arguments items, llvm::StringRef separator) {
    for (const auto [position, item] : llvm::enumerate(items)) {
      literal(position == 0 ? "" : separator);
      value(item);
    }
  }

  void emit() { context.emit(ir::Op::Print, Scalar::Void, operands, 0, ir::makeDetail(format)); }

private:
  void argument(const std::string& directive, Inst* operand) {
    format += directive;
    operands.push_back(operand);
  }

  void text(Inst* characters, const FormatSpec& spec) {
    if (!spec.code.empty() && !spec.isFor("s"))
      fail("format code '", spec.code, "' does not apply to a string");
    argument(spec.directive("s", true), characters);
  }

  void tuple(Arguments items) {
    literal("(");
    sequence(items, ", ");
    literal(items.size() == 1 ? ",)" : ")");
  }

  void complex(const Value& item, FormatSpec spec) {
    literal("(");
    real({item.type->element, item.parts[0]}, spec);
    spec.sign = "+";
    real({item.type->element, item.parts[1]}, spec);
    literal("j)");
  }

  void real(const Value& item, const FormatSpec& spec) {
    if (item.is(Kind::Bool) && spec.code.empty() && spec.width.empty())
      return text(eitherText(item.part(), "True", "False"), spec);
    if (spec.isFor("s") || (item.type->isFloating() && spec.isFor("dxXo")))
      fail("format code '", spec.code, "' does not apply to ", item.type);
    if (item.type->isFloating() || spec.isFor("eEfFgG%"))
      return floating(convert(context, item, types::float64).part(), spec);
    Inst* number = convert(context, item, types::int64).part();
    if (spec.isFor("xXo"))
      return inOtherBase(number, item.type->isSigned, spec);
    argument(spec.directive(item.type == types::uint64 ? "llu" : "lld"), number);
  }

  /// C has no sign in these bases, and other prefixes than Python.
  void inOtherBase(Inst* number, bool isSigned, FormatSpec spec) {
    if (isSigned) {
      Inst* isNegative = context.isNegative(number);
      argument("%s", eitherText(isNegative, "-", spec.sign == "-" ? "" : spec.sign));
      number = context.select(isNegative, context.sub(context.i64(0), number), number);
    }
    if (!std::exchange(spec.flags, "").empty()) {
      literal("0" + spec.code);
      if (!spec.width.empty())
        spec.width =
            concat(spec.width.starts_with("0") ? "0" : "", std::max(std::stoi(spec.width) - 2, 1));
    }
    spec.sign.clear();
    argument(spec.directive("ll" + spec.code), number);
  }

  Inst* eitherText(Inst* condition, const std::string& ifTrue, const std::string& ifFalse) {
    Inst* first = context.constantBytes(ifTrue + '\0');
    return context.select(condition, first, context.constantBytes(ifFalse + '\0'));
  }

  void floating(Inst* number, const FormatSpec& spec) {
    if (spec.isFor("%")) {
      Inst* percent = context.binary(ir::Op::FMul, number, context.real(Scalar::F64, 100));
      return argument(spec.directive("f%%"), percent);
    }
    const char* usual = spec.precision.empty() ? "f" : "g";
    argument(spec.directive(spec.code.empty() ? usual : spec.code), number);
  }

  Context& context;
  std::string format;
  ir::Insts operands;
};

std::string textOption(const Value& option, const char* name, const char* usual) {
  if (option.isNone())
    return usual;
  if (std::optional<std::string> text = constantString(option))
    return *text;
  failNotConstant(concat("print()'s '", name, "'"));
}

/// A value whose type leaves open what it holds is printed on two paths.
Value print(Context& context, Arguments arguments) {
  const Arguments items = arguments.drop_front(3);
  for (const auto [position, item] : llvm::enumerate(items)) {
    if (!item.is(Kind::Optional))
      continue;
    const auto printWith = [&, position = position](const Value& replacement) {
      Values replaced = arguments.vec();
      replaced[3 + position] = replacement;
      return print(context, replaced);
    };
    const Value payload(item.type->element, llvm::ArrayRef(item.parts).drop_front());
    return context.choose(
        item.part(), [&] { return printWith(payload); }, [&] { return printWith(noneValue()); });
  }
  if (llvm::any_of(items, [](const Value& item) { return item.is(Kind::MixedInt); }))
    return {};
  Printer printer(context);
  printer.sequence(items, textOption(arguments[0], "sep", " "));
  printer.literal(textOption(arguments[1], "end", "\n"));
  printer.emit();
  return noneValue();
}

void appendToMessage(Context& context, Message& message, const Value& item, bool isQuoted) {
  if (const py::object known = constantObject(item)) {
    const py::str text = isQuoted ? py::repr(known) : py::str(known);
    message.pieces.back() += text.attr("encode")("utf-8", "backslashreplace").cast<std::string>();
  } else if (item.type->isInternal("text")) {
    for (const Value& piece : item.members())
      appendToMessage(context, message, piece, false);
  } else if (item.type->isInternal("field")) {
    appendToMessage(context, message, item.member(0), false);
  } else if (item.type->isReal() || item.is(Kind::MixedInt)) {
    if (message.values.size() == ir::ErrorRecord::maxValues)
      fail("an exception can carry at most ", ir::ErrorRecord::maxValues, " run-time values");
    message.values.push_back(item);
    message.pieces.emplace_back();
  } else {
    fail("an exception can carry constants and real numbers, but not ", item.type);
  }
}

} // namespace

Value formatValue(Context& context, const Value& value, const std::string& conversion,
                  const Value& spec) {
  if (spec && !constantString(spec))
    failNotConstant("a format specification");
  const py::object specText = spec ? constantObject(spec) : py::str();
  py::object known = constantObject(value);
  // A float is left to printf even when it is known, so that it always reads the same.
  if (!known || value.type->isFloating() || value.is(Kind::Complex) || value.is(Kind::Tuple))
    return makeInternal("field", {value, context.constant(specText)});
  if (!conversion.empty())
    known = py::str("{!" + conversion + "}").format(known);
  return context.constant(py::module_::import("builtins").attr("format")(known, specText));
}

Value joinText(Context& context, Arguments pieces) {
  py::list known;
  for (const Value& piece : pieces) {
    if (!constantString(piece))
      return makeInternal("text", pieces);
    known.append(objectOf(piece));
  }
  return context.constant(py::str().attr("join")(known));
}

Message messageOf(Context& context, Arguments arguments) {
  const bool isTuple = arguments.size() > 1;
  Message message{{isTuple ? "(" : ""}};
  for (const auto [position, argument] : llvm::enumerate(arguments)) {
    message.pieces.back() += position == 0 ? "" : ", ";
    appendToMessage(context, message, argument, isTuple);
  }
  message.pieces.back() += isTuple ? ")" : "";
  return message;
}

void registerPrinting(Registry& registry) {
  registry.function("builtins.print", "sep?, end?, flush?, **", print);
  registry.function("builtins.breakpoint", "", [](Context& context, Arguments) {
    context.emit(ir::Op::Breakpoint, Scalar::Void, {});
    return noneValue();
  });
}

} // namespace cujit::builtins
