#include "apps/python/worker.hpp"

#include <ATen/Parallel.h>

#include <future>

#include "core/device.hpp"
#include "core/stop.hpp"
#include "nets/device_check.hpp"
#include "solvers/petsc/guest.hpp"

namespace residua::python {
namespace {

constexpr std::chrono::milliseconds waking_interval(50);

}  // namespace

Progress Worker::stage(const std::string& label, ProgressDisplay::End end) {
  return [this, label, end](double share, std::string_view remark) {
    if (should_stop_) throw Stopped();
    const std::scoped_lock lock(mutex_);
    report_.label = label;
    report_.end = end;
    report_.share = share;
    report_.remark = remark;
  };
}

void Worker::note(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  report_.notes.push_back("note: " + text);
}

void Worker::add_notes(const std::vector<std::string>& texts) {
  for (const std::string& text : texts) note(text);
}

void Worker::warn(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  report_.warnings.push_back(text);
}

std::unique_lock<std::timed_mutex> Worker::take_turn() const {
  static std::timed_mutex turn;
  std::unique_lock lock(turn, std::defer_lock);
  while (!lock.try_lock_for(waking_interval)) {
    if (should_stop_) throw Stopped();
  }
  return lock;
}

void Worker::show(std::optional<ProgressDisplay>& display, std::string& label) {
  Report report;
  {
    const std::scoped_lock lock(mutex_);
    report = report_;
    report_.notes.clear();
    report_.warnings.clear();
  }
  if (!stream_.is_none()) {
    if (!display || label != report.label) {
      // A display writes as it ends, where nothing may throw.
      const auto write = [this](const std::string& text) {
        try {
          stream_.attr("write")(py::bytes(text));
        } catch (const py::error_already_set& error) {
          if (error.matches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();
        }
      };
      label = report.label;
      display.emplace(label, report.end,
                      ProgressDisplay::Stream{write, stream_.attr("redraws").cast<bool>()});
    }
    for (const std::string& note : report.notes) display->note(note);
    if (!label.empty()) display->update(report.share, report.remark);
  }
  if (!report.warnings.empty()) display.reset();
  for (const std::string& warning : report.warnings) {
    py::module_::import("residua.errors").attr("warn")(warning);
  }
}

void Worker::wait_for(const std::function<void()>& work) {
  std::future<void> done = std::async(std::launch::async, [&] {
    at::init_num_threads();
    const StrictGpuArithmetic strict;
    work();
  });
  std::optional<ProgressDisplay> display;
  std::string label;
  try {
    for (bool is_done = false; !is_done;) {
      {
        const py::gil_scoped_release released;
        is_done = done.wait_for(waking_interval) == std::future_status::ready;
      }
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
      show(display, label);
    }
  } catch (...) {
    should_stop_ = true;
    const py::gil_scoped_release released;
    done.wait();
    throw;
  }
  done.get();
}

void require_petsc() {
  static std::once_flag registered;
  start_as_guest();
  // These run in reverse order, so before that of an mpi4py which started MPI.
  std::call_once(registered, Py_AtExit, leave_as_guest);
}

at::Device device_named(const std::string& name) {
  const bool has_index = name.starts_with("cuda:");
  const at::Device device =
      has_index ? choose_device("cuda", at::Device(name).index()) : choose_device(name);
  const StrictGpuArithmetic strict;
  if (!device.is_cpu()) require_sound_device(device);
  return device;
}

}  // namespace residua::python
