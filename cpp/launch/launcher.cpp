#include "launch/launcher.h"

#include "launch/advice.h"
#include "launch/dispatch.h"
#include "launch/python_calls.h"
#include "support/error.h"

#include <structmember.h>

namespace cujit::launch {
namespace {

struct LauncherObject {
  PyObject base;
  Dispatch dispatch;
  /// Asking whether advice is wanted costs a tenth of a launch, so it is asked once for a grid.
  Dim3 advisedGrid;
};

struct ConfiguredHeader {
  PyObject base;
  vectorcallfunc call;
};

struct ConfiguredObject {
  ConfiguredHeader header;
  py::object launcher;
  Configuration configuration;
};

Dispatch& dispatchOf(py::handle launcher) {
  return reinterpret_cast<LauncherObject*>(launcher.ptr())->dispatch;
}

ConfiguredObject& configuredAt(PyObject* self) {
  return *reinterpret_cast<ConfiguredObject*>(self);
}

[[noreturn]] void refuseKeyword(py::handle name) {
  throw Error("TypeError", concat("kernels take their arguments by position, not as ",
                                  py::str(name).cast<std::string>(), "=..."));
}

template <typename Object, auto... Members>
void destroy(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  PyObject_GC_UnTrack(self);
  (std::destroy_at(&(reinterpret_cast<Object*>(self)->*Members)), ...);
  type->tp_free(self);
  Py_DECREF(type);
}

PyTypeObject* createType(const char* name, size_t size, unsigned flags, PyType_Slot* slots) {
  PyType_Spec spec{name, static_cast<int>(size), 0,
                   static_cast<unsigned>(Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC) | flags, slots};
  return reinterpret_cast<PyTypeObject*>(checked(PyType_FromSpec(&spec)).release().ptr());
}

// The configured kernel.

/// Most live for one launch, so the memory of the last is kept for the next.
PyObject* spareConfigured = nullptr;

void freeConfigured(void* self) {
  if (spareConfigured)
    PyObject_GC_Del(self);
  else
    spareConfigured = static_cast<PyObject*>(self);
}

PyObject* callConfigured(PyObject* self, PyObject* const* values, size_t count, PyObject* names) {
  return guarded([&] {
    if (names && PyTuple_GET_SIZE(names) > 0)
      refuseKeyword(PyTuple_GET_ITEM(names, 0));
    const ConfiguredObject& configured = configuredAt(self);
    dispatchOf(configured.launcher)
        .launch(configured.launcher, configured.configuration,
                {values, static_cast<size_t>(PyVectorcall_NARGS(count))});
    return py::none();
  });
}

py::object configure(py::handle launcher, Configuration configuration) {
  const Dim3& grid = configuration.shape.grid;
  Dim3& advised = reinterpret_cast<LauncherObject*>(launcher.ptr())->advisedGrid;
  if (!configuration.tasks && grid != advised) {
    adviseOnGrid(grid);
    advised = grid;
  }
  PyObject* spare = std::exchange(spareConfigured, nullptr);
  auto* configured = spare ? &configuredAt(PyObject_Init(spare, configuredKernelType()))
                           : PyObject_GC_New(ConfiguredObject, configuredKernelType());
  if (!configured)
    throw py::error_already_set();
  configured->header.call = callConfigured;
  std::construct_at(&configured->launcher, py::reinterpret_borrow<py::object>(launcher));
  std::construct_at(&configured->configuration, std::move(configuration));
  PyObject_GC_Track(configured);
  return py::reinterpret_steal<py::object>(&configured->header.base);
}

int traverseConfigured(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(configuredAt(self).launcher.ptr());
  Py_VISIT(configuredAt(self).configuration.stream.ptr());
  Py_VISIT(configuredAt(self).configuration.callbacks.ptr());
  return 0;
}

template <auto Read>
PyObject* readConfigured(PyObject* self, void* /*closure*/) {
  return guarded([&]() -> py::object { return Read(configuredAt(self)); });
}

py::object asTuple(const Dim3& dim) { return py::make_tuple(dim[0], dim[1], dim[2]); }
py::object gridOf(const ConfiguredObject& self) { return asTuple(self.configuration.shape.grid); }
py::object blockOf(const ConfiguredObject& self) { return asTuple(self.configuration.shape.block); }
py::object launcherOf(const ConfiguredObject& self) { return self.launcher; }
py::object sharedBytesOf(const ConfiguredObject& self) {
  return py::int_(self.configuration.shape.dynamicSharedBytes);
}
py::object streamOf(const ConfiguredObject& self) {
  return self.configuration.stream ? self.configuration.stream : py::int_(0);
}
py::object callbacksOf(ConfiguredObject& self) {
  py::object& callbacks = self.configuration.callbacks;
  return callbacks ? callbacks : callbacks = py::list();
}

PyTypeObject* createConfiguredType() {
  static std::array<PyGetSetDef, 7> properties{
      {{"griddim", readConfigured<gridOf>},
       {"blockdim", readConfigured<blockOf>},
       {"stream", readConfigured<streamOf>},
       {"sharedmem", readConfigured<sharedBytesOf>},
       {"pre_launch_callbacks", readConfigured<callbacksOf>},
       {"dispatcher", readConfigured<launcherOf>}}};
  static std::array<PyMemberDef, 2> members{
      {{"__vectorcalloffset__", T_PYSSIZET, offsetof(ConfiguredHeader, call), READONLY}}};
  std::array slots{
      slot(Py_tp_doc, "A kernel with its launch configuration. Call it with the arguments."),
      slot(Py_tp_dealloc, &destroy<ConfiguredObject, &ConfiguredObject::configuration,
                                   &ConfiguredObject::launcher>),
      slot(Py_tp_free, freeConfigured),
      slot(Py_tp_traverse, traverseConfigured),
      slot(Py_tp_call, PyVectorcall_Call),
      slot(Py_tp_getset, properties.data()),
      slot(Py_tp_members, members.data()),
      PyType_Slot{}};
  return createType("cujit._core.ConfiguredKernel", sizeof(ConfiguredObject),
                    Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION |
                        Py_TPFLAGS_IMMUTABLETYPE,
                    slots.data());
}

// The launcher.

PyObject* createLauncher(PyTypeObject* type, PyObject* /*args*/, PyObject* /*keywords*/) {
  PyObject* self = type->tp_alloc(type, 0);
  if (self)
    std::construct_at(&dispatchOf(self));
  return self;
}

int traverseLauncher(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(dispatchOf(self).extensions.ptr());
  return 0;
}

PyObject* subscript(PyObject* self, PyObject* index) {
  return guarded([&] {
    const Py_ssize_t count = PyTuple_Check(index) ? PyTuple_GET_SIZE(index) : 1;
    if (count < 2 || count > 4)
      throw Error("ValueError", "must specify at least the griddim and blockdim, and at most "
                                "kernel[griddim, blockdim, stream, sharedmem]");
    const auto item = [&](Py_ssize_t i) {
      return i < count ? PyTuple_GET_ITEM(index, i) : nullptr;
    };
    return configure(self, readConfiguration(item(0), item(1), item(2), item(3)));
  });
}

PyObject* callUnconfigured(PyObject* /*self*/, PyObject* /*args*/, PyObject* /*keywords*/) {
  return guarded([]() -> py::object { throwUnconfigured(); });
}

PyObject* launch(PyObject* self, PyObject* const* values, Py_ssize_t count, PyObject* names) {
  return guarded([&] {
    if (count < 2)
      throw Error("TypeError", "launch() takes the grid and the block, and then the arguments");
    py::handle stream;
    py::handle sharedBytes;
    for (Py_ssize_t i = 0; names && i < PyTuple_GET_SIZE(names); ++i) {
      PyObject* name = PyTuple_GET_ITEM(names, i);
      if (PyUnicode_CompareWithASCIIString(name, "stream") == 0)
        stream = values[count + i];
      else if (PyUnicode_CompareWithASCIIString(name, "sharedmem") == 0)
        sharedBytes = values[count + i];
      else
        refuseKeyword(name);
    }
    dispatchOf(self).launch(self, readConfiguration(values[0], values[1], stream, sharedBytes),
                            {values + 2, values + count});
    return py::none();
  });
}

void addSlowMembers(py::handle cls) {
  const auto method = [&](const char* name, auto function, auto... extra) {
    cls.attr(name) = py::cpp_function(function, py::name(name), py::is_method(cls), extra...);
  };
  const auto property = [&](const char* name, auto get, auto set) {
    cls.attr(name) = py::handle(reinterpret_cast<PyObject*>(&PyProperty_Type))(
        py::cpp_function(get), py::cpp_function(set));
  };
  static constexpr auto checkedDispatch = [](py::handle self) -> Dispatch& {
    if (!PyObject_TypeCheck(self.ptr(), launcherType()))
      throw Error("TypeError", concat("expected a kernel, not ", typeName(self)));
    return dispatchOf(self);
  };
  using Value = py::handle;
  method(
      "configure",
      [](Value self, Value grid, Value block, Value stream, Value sharedBytes) {
        checkedDispatch(self);
        return configure(self, readConfiguration(grid, block, stream, sharedBytes));
      },
      py::arg("griddim"), py::arg("blockdim"), py::arg("stream") = 0, py::arg("sharedmem") = 0,
      "The same as kernel[griddim, blockdim, stream, sharedmem].");
  method(
      "forall",
      [](Value self, Value tasks, Value block, Value stream, Value sharedBytes) {
        checkedDispatch(self);
        return configure(self, readForall(tasks, block, stream, sharedBytes));
      },
      py::arg("ntasks"), py::arg("tpb") = 0, py::arg("stream") = 0, py::arg("sharedmem") = 0,
      "Configure a one-dimensional launch with at least `ntasks` threads.");
  method("_resolve_each_launch",
         [](Value self) { checkedDispatch(self).resolvesEachLaunch = true; });
  method("_forget", [](Value self) { checkedDispatch(self).forget(); });
  property(
      "_constant_positions",
      [](Value self) { return py::tuple(py::cast(checkedDispatch(self).constantPositions)); },
      [](Value self, const py::iterable& positions) {
        checkedDispatch(self).constantPositions = py::list(positions).cast<std::vector<uint32_t>>();
      });
  property(
      "_extensions",
      [](Value self) {
        py::object& extensions = checkedDispatch(self).extensions;
        return extensions ? extensions : extensions = py::list();
      },
      [](Value self, const py::object& items) {
        checkedDispatch(self).extensions = py::list(items);
      });
  property(
      "_carveout", [](Value self) { return checkedDispatch(self).carveout; },
      [](Value self, std::optional<int> percent) { checkedDispatch(self).carveout = percent; });
}

PyTypeObject* createLauncherType() {
  static std::array<PyMethodDef, 2> methods{
      {{"launch", reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(launch)),
        METH_FASTCALL | METH_KEYWORDS,
        "launch($self, griddim, blockdim, /, *args, stream=0, sharedmem=0)\n--\n\n"
        "The same as kernel[griddim, blockdim, stream, sharedmem](*args)."}}};
  std::array slots{slot(Py_tp_new, createLauncher),
                   slot(Py_tp_dealloc, &destroy<LauncherObject, &LauncherObject::dispatch>),
                   slot(Py_tp_traverse, traverseLauncher),
                   slot(Py_tp_call, callUnconfigured),
                   slot(Py_mp_subscript, subscript),
                   slot(Py_tp_methods, methods.data()),
                   PyType_Slot{}};
  PyTypeObject* type =
      createType("cujit._core.Launcher", sizeof(LauncherObject), Py_TPFLAGS_BASETYPE, slots.data());
  addSlowMembers(reinterpret_cast<PyObject*>(type));
  return type;
}

} // namespace

PyTypeObject* launcherType() {
  static PyTypeObject* const type = createLauncherType();
  return type;
}

PyTypeObject* configuredKernelType() {
  static PyTypeObject* const type = createConfiguredType();
  return type;
}

} // namespace cujit::launch
