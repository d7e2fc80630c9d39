#pragma once

#include "python/bindings/object.h"
#include "quadriga/library/module.h"
#include "quadriga/library/trainer.h"

// The library's interfaces, on the package's objects of the same names.
namespace quadriga::python {

std::unique_ptr<ExampleSource> source_on(const Object& source);
std::unique_ptr<Module> module_on(const Object& module);
std::shared_ptr<Callback> callback_on(const Object& events);
OwnOptimiser optimiser_on(const Object& optimiser);

}  // namespace quadriga::python
