#pragma once

namespace quadriga {

// quadriga devices
void print_devices();

}  // namespace quadriga
