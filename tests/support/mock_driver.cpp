// Stands in for NVIDIA's libcuda.so.1, as far as listing GPUs goes.
//
//   MOCK_GPUS      their compute capabilities, such as "35 90"
//   MOCK_INIT      the status of cuInit
//   MOCK_VERSION   the driver's CUDA version, such as 12040

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <sstream>
#include <vector>

namespace {

int number(const char* name, int otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoi(text) : otherwise;
}

std::vector<int> gpus() {
  std::istringstream list(std::getenv("MOCK_GPUS"));
  return {std::istream_iterator<int>(list), {}};
}

template <class T>
int answer(T* place, const std::type_identity_t<T>& value) {
  *place = value;
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's
extern "C" {
int cuInit(unsigned /*flags*/) { return number("MOCK_INIT", 0); }
int cuGetErrorString(int /*status*/, const char** text) { return answer(text, "mock fault"); }
int cuDriverGetVersion(int* version) { return answer(version, number("MOCK_VERSION", 99000)); }
int cuDeviceGetCount(int* count) { return answer(count, static_cast<int>(gpus().size())); }
int cuDeviceGet(int* device, int index) { return answer(device, index); }
int cuDeviceTotalMem_v2(size_t* bytes, int /*device*/) { return answer(bytes, size_t{11} << 30); }
int cuDeviceGetAttribute(int* value, int attribute, int device) {
  return answer(value, attribute == 75 ? gpus().at(device) / 10 : gpus().at(device) % 10);
}
int cuDeviceGetName(char* name, int size, int device) {
  return std::snprintf(name, size, "Mock %d", gpus().at(device)) < 0 ? 1 : 0;
}
int cuDeviceGetUuid_v2(char* uuid, int device) {
  std::memset(uuid, 0xa0 + device, 16);
  return 0;
}

int cuGetExportTable(const void** /*table*/, const void* /*id*/) { return 1; }  // for NVRTC's cache

// Never called. The library through which torch finds NVRTC does not load without them.
char cuCtxGetCurrent, cuCtxSetCurrent, cuDevicePrimaryCtxGetState, cuDevicePrimaryCtxRetain,
    cuFuncGetAttribute, cuFuncSetAttribute, cuFuncSetCacheConfig, cuLaunchCooperativeKernel,
    cuLaunchKernel, cuLaunchKernelEx, cuLinkAddData_v2, cuLinkComplete, cuLinkCreate_v2,
    cuModuleGetFunction, cuModuleLoad, cuModuleLoadData, cuModuleLoadDataEx, cuModuleUnload,
    cuOccupancyMaxActiveBlocksPerMultiprocessor, cuPointerGetAttribute, cuTensorMapEncodeTiled;
}
// NOLINTEND(readability-identifier-naming)
