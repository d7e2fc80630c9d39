#pragma once

// Precompiled once for every file that uses LibTorch. Files still include what they use.

#include <ATen/TensorOperators.h>
#include <ATen/core/Tensor.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <sstream>
