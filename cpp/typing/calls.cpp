// Calls of builtins, overloads, classes and Python functions.
#include "builtins/binding.h"
#include "builtins/casts.h"
#include "builtins/classes.h"
#include "builtins/registry.h"
#include "types/conversion.h"
#include "typing/function_context.h"
#include "typing/operator_names.h"

#include <llvm/ADT/Sequence.h>

namespace cujit::typing {
namespace {

using namespace builtins;

Values prepend(const Value& first, Arguments rest) {
  Values all{first};
  llvm::append_range(all, rest);
  return all;
}

/// The same value with its constants moved into its type, so that a callee sees them.
Value asLiteral(const Value& value) {
  if (value.parts.empty())
    return value;
  if (value.is(Kind::Tuple) || value.is(Kind::Dataclass) || value.is(Kind::Internal)) {
    Values members = value.members();
    for (Value& member : members)
      member = asLiteral(member);
    return {types::withMembers(value.type, typesOf(members)), partsOf(members)};
  }
  if (!value.isConstant())
    return value;
  std::vector<uint64_t> bits;
  for (const ir::Inst* part : value.parts)
    bits.push_back(part->immediate);
  return {types::literal(value.type, bits), llvm::ArrayRef<ir::Inst*>()};
}

/// What is computed from weak literals alone is weak, and some operations keep whole floats whole.
uint8_t inheritedTraits(const Context& context, const std::string& name, Arguments arguments,
                        const Value& result) {
  if (arguments.empty() || !result.type->isNumber() || result.is(Kind::Bool))
    return 0;
  const auto isWeak = [&](const Value& x) { return context.has(x, Weak); };
  const auto isWhole = [&](const Value& x) {
    return x.type->isIntegral() || context.has(x, Whole);
  };
  const bool isPythonFunction =
      name.starts_with("operator.") || name.starts_with("math.") || name.starts_with("builtins.");
  uint8_t traits = isPythonFunction && llvm::all_of(arguments, isWeak) ? Weak : 0;
  if (result.type->isFloating() && llvm::all_of(arguments, isWhole) && keepsWholeNumbers(name))
    traits |= Whole;
  return traits;
}

/// NumPy's ufuncs do, but for one whose second operand is an exponent.
bool adaptsWeakLiterals(py::handle function) {
  return function && std::string_view(Py_TYPE(function.ptr())->tp_name) == "numpy.ufunc" &&
         builtinNameOf(function) != "numpy.ldexp";
}

std::string describeArguments(Arguments arguments, Keywords keywords) {
  const size_t firstKeyword = arguments.size() - keywords.size();
  return join(llvm::seq(arguments.size()), ", ", [&](size_t i) {
    return (i < firstKeyword ? "" : keywords[i - firstKeyword] + "=") + arguments[i].type->name;
  });
}

} // namespace

Value FunctionContext::callOverload(const Route& route, Arguments arguments, Keywords keywords) {
  const py::module_ extending = py::module_::import("cujit.extending");
  py::object chosen = py::none();
  const py::tuple names = py::cast(keywords.vec());
  const py::cpp_function literals([&] {
    Values known = arguments.vec();
    for (Value& argument : known)
      argument = argument.type->isIntegral() ? asLiteral(argument) : argument;
    return typeHandles(known);
  });
  if (!route.method.empty()) {
    chosen =
        extending.attr("_resolve_method")(route.method, typeHandles(arguments), names, literals);
  } else {
    const py::object function = route.function ? py::reinterpret_borrow<py::object>(route.function)
                                               : builtinObjectNamed(route.name);
    if (function)
      chosen = extending.attr("_resolve_call")(function, typeHandles(arguments), names, literals);
  }
  if (chosen.is_none())
    return {};
  return callCallee(Callee::ofFunction(chosen, settings), arguments, keywords);
}

Value FunctionContext::tryDispatch(const Route& route, Arguments arguments, Keywords keywords) {
  if (const Value result = Registry::get().call(*this, route.name, arguments, keywords))
    return withTraits(result, inheritedTraits(*this, route.name, arguments, result));
  Values changed = arguments.vec();
  const auto mixed = llvm::find_if(changed, [](const Value& x) { return x.is(Kind::MixedInt); });
  if (mixed != changed.end()) {
    const ir::Insts parts = mixed->parts;
    const auto tryAs = [&](TypeRef type) {
      *mixed = Value(type, parts[0]);
      return tryDispatch(route, changed, keywords);
    };
    return choose(
        parts[1], [&] { return tryAs(types::uint64); }, [&] { return tryAs(types::int64); });
  }
  if (adaptsWeakLiterals(route.function))
    changed = adaptWeakLiterals(*this, arguments);
  if (Value result = callOverload(route, changed, keywords))
    return result;
  for (Value& argument : changed)
    argument = unwrap(*this, argument);
  return typesOf(changed) == typesOf(arguments) ? Value() : tryDispatch(route, changed, keywords);
}

Value FunctionContext::dispatch(const Route& route, Arguments arguments, Keywords keywords) {
  if (Value result = tryDispatch(route, arguments, keywords))
    return result;
  if (!route.method.empty())
    fail("the method ", route.method, "() of ", arguments[0].type, " does not take (",
         describeArguments(arguments.drop_front(), keywords), ")");
  if (const std::string phrase = describeOperation(route.name, typesOf(arguments)); !phrase.empty())
    fail("kernels do not support ", phrase);
  llvm::StringRef shown = route.name;
  shown.consume_front("builtins.");
  fail(shown.empty() ? typer.objectType(route.function)->name : shown.str() + "()",
       " does not take (", describeArguments(arguments, keywords), ")");
}

Value FunctionContext::callBuiltin(const std::string& name, Arguments arguments) {
  return dispatch({name}, arguments, {});
}

Value FunctionContext::applyOperator(const std::string& name, Arguments operands) {
  if (name == "len")
    return callBuiltin("builtins.len", operands);
  const std::string plain = plainFormOf(name);
  if (plain != name && !operands[0].type->isNumber() && !operands[0].is(Kind::MixedInt))
    if (Value result = tryDispatch({"operator." + name}, operands, {}))
      return result;
  return callBuiltin("operator." + plain, operands);
}

Value FunctionContext::call(const Value& callee, Arguments arguments, Keywords keywords) {
  TypeRef type = callee.type;
  if (type->is(Kind::Object))
    return callObject(callee, arguments, keywords);
  if (type->isInternal("closure"))
    return callClosure(callee, arguments, keywords);
  if (type->isInternal("bound"))
    return call(callee.member(0), prepend(callee.member(1), arguments), keywords);
  if (type->isInternal("method")) {
    const Value receiver = callee.member(1);
    const std::string name = *constantString(callee.member(0));
    return dispatch({Registry::methodName(receiver.type->kind, name), {}, name},
                    prepend(receiver, arguments), keywords);
  }
  if (const Value method = readMember(*this, callee, "__call__"))
    return call(method, arguments, keywords);
  fail("a value of type ", type, " cannot be called");
}

Value FunctionContext::callObject(const Value& callee, Arguments arguments, Keywords keywords) {
  const py::handle object = objectOf(callee);
  const std::string name = builtinNameOf(object);
  if (llvm::StringRef operation = name;
      operation.consume_front("operator.") && keywords.empty() && !arguments.empty())
    return applyOperator(operation.str(), arguments);
  if (Registry::get().hasFunction(name))
    return dispatch({name, object}, arguments, keywords);
  if (PyExceptionClass_Check(object.ptr()) && keywords.empty())
    return makeInternal("exception", arguments, object.ptr());
  if (PyMethod_Check(object.ptr()))
    return call(constant(PyMethod_GET_FUNCTION(object.ptr())),
                prepend(constant(PyMethod_GET_SELF(object.ptr())), arguments), keywords);

  const std::optional<Callee> compiled = Callee::of(object, settings, typer.request.bridge);
  const bool isPlain = PyFunction_Check(object.ptr());
  if (compiled && (!isPlain || compiled->inlining == ir::Inlining::Library))
    return callCallee(*compiled, arguments, keywords);
  if (py::module_::import("cujit.extending").attr("_has_overloads")(object).cast<bool>())
    return dispatch({name, object}, arguments, keywords);
  if (compiled && !py::hasattr(object, "_cujit_builtin"))
    return callCallee(*compiled, arguments, keywords);
  if (Value instance = construct(*this, object, arguments, keywords))
    return instance;
  if (TypeRef type = constantString(callee) ? nullptr : namedType(callee); type && keywords.empty())
    return callType(type, arguments);
  if (Value result = callInstance(object, arguments, keywords))
    return result;
  fail("kernels cannot call ", name.empty() ? callee.type->name : name);
}

/// A functools.partial, or an object whose class has a `__call__` written in Python.
Value FunctionContext::callInstance(py::handle object, Arguments arguments, Keywords keywords) {
  if (py::isinstance(object, py::module_::import("functools").attr("partial"))) {
    Values all = constant(object.attr("args")).members();
    llvm::append_range(all, arguments);
    std::vector<std::string> names = keywords.vec();
    for (const auto [name, value] : object.attr("keywords").cast<py::dict>()) {
      if (llvm::is_contained(keywords, name.cast<std::string>()))
        continue;
      names.push_back(name.cast<std::string>());
      all.push_back(constant(value));
    }
    return call(constant(object.attr("func")), all, names);
  }
  const py::object method = py::getattr(py::type::handle_of(object), "__call__", py::none());
  if (PyType_Check(object.ptr()) || !PyFunction_Check(method.ptr()))
    return {};
  return call(constant(method), prepend(opaque(object), arguments), keywords);
}

Value FunctionContext::callType(TypeRef type, Arguments arguments) {
  if (arguments.empty() && type->isNumber())
    return zeroOf(*this, type);
  if (arguments.size() == 2 && type->is(Kind::Complex))
    return convert(*this, callBuiltin("builtins.complex", arguments), type);
  if (arguments.size() != 1)
    fail(type, "() takes one argument, not (", describeArguments(arguments, {}), ")");
  if (constantString(arguments[0]) && type->isFloating())
    return callType(type, callBuiltin("builtins.float", arguments));
  Value result = convert(*this, arguments[0], type);
  // A literal stops being weak once it has been given a type.
  for (ir::Inst*& part : result.parts)
    if (part->isConst())
      part = function().constant(part->type, part->immediate);
  return result;
}

Value FunctionContext::callClosure(const Value& closure, Arguments arguments, Keywords keywords) {
  const auto code = py::reinterpret_borrow<py::object>(closure.type->object);
  Callee callee{.identity = code,
                .code = code,
                .globals = constantObject(closure.member(ClosureGlobals)),
                .settings = settings,
                .inlining = function().inlining == ir::Inlining::Library ? ir::Inlining::Library
                                                                         : ir::Inlining::Always};
  Defaults defaults{.positional = closure.member(ClosureDefaults).members()};
  for (const Value& pair : closure.member(ClosureKeywordDefaults).members())
    defaults.keywordOnly[*constantString(pair.member(0))] = pair.member(1);
  Values bound = bindArguments(code, defaults, arguments, keywords);
  bound.push_back(closure);
  return callBound(callee, std::move(bound), nullptr);
}

Value FunctionContext::callCallee(const Callee& callee, Arguments arguments, Keywords keywords) {
  if (!callee.code && !keywords.empty())
    fail(callee.symbol, "() takes no keyword arguments");
  Values bound = callee.code ? bindArguments(callee.code, Defaults::of(*this, callee.identity),
                                             arguments, keywords)
                             : arguments.vec();
  if (callee.signatures.empty())
    return callBound(callee, std::move(bound), nullptr);

  std::vector<std::vector<TypeRef>> candidates;
  for (const Signature& signature : callee.signatures)
    candidates.push_back(signature.arguments);
  std::optional<size_t> best = bestSignature(typesOf(bound), candidates);
  if (!best) {
    for (Value& value : bound)
      value = value.is(Kind::MixedInt) ? convert(*this, value, types::int64) : unwrap(*this, value);
    best = bestSignature(typesOf(bound), candidates);
  }
  if (!best)
    fail("Invalid use of types: ", callee.dottedName(), "() is called with parameters (",
         describe(typesOf(bound)), "), but was declared for (",
         join(candidates, ") and (", [](TypeList list) { return describe(list); }), ")");
  for (const auto [value, type] : llvm::zip(bound, candidates[*best]))
    value = convert(*this, value, type);
  if (!callee.code)
    return callForeign(callee, bound, callee.signatures[*best].result);
  return callBound(callee, std::move(bound), callee.signatures[*best].result);
}

Value FunctionContext::callBound(const Callee& callee, Values arguments, TypeRef declaredResult) {
  try {
    return emitCall(callee, arguments, declaredResult);
  } catch (const TypingError& error) {
    const std::vector<TypeRef> before = typesOf(arguments);
    for (Value& argument : arguments)
      argument = asLiteral(argument);
    if (!error.wantsConstant || typesOf(arguments) == before)
      throw;
  }
  return emitCall(callee, arguments, declaredResult);
}

Value FunctionContext::emitCall(const Callee& callee, Arguments arguments, TypeRef declaredResult) {
  std::vector<Description> descriptions;
  for (const Value& argument : arguments)
    descriptions.push_back(describeValue(*this, argument));
  const Instance* instance = nullptr;
  try {
    instance = &typer.instantiate(callee, std::move(descriptions), declaredResult, location);
  } catch (TypingError& error) {
    const Location& outermost = error.callers.empty() ? error.location : error.callers.back();
    if (error.location && outermost != location)
      error.callers.push_back(location);
    throw;
  }
  if (instance->isBeingTyped)
    check(ne(special(ir::SpecialRegister::StackRoom), i32(0)), ir::CheckKind::Recursion,
          PyExc_RecursionError, {{"maximum recursion depth exceeded: the thread's stack is full"}});
  const auto detail = ir::makeDetail("", instance->result.type->parts);
  ir::Insts parts =
      results(emit(ir::Op::Call, Scalar::Void, partsOf(arguments), instance->position, detail));
  for (const auto [part, bits] : llvm::zip(parts, instance->constantResult))
    if (bits)
      part = function().constant(part->type, *bits);
  return describedValue(*this, instance->result, parts);
}

} // namespace cujit::typing
