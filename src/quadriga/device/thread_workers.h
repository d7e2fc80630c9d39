#pragma once

#include "quadriga/device/communicator.h"

namespace quadriga {

// Where workers that are threads of one process meet. Their Values change hands in memory, opaque
// objects and all. Tensors take the way that they take between processes.
class ThreadWorkers {
 public:
  explicit ThreadWorkers(int count);

  // Returns once all have called it.
  std::unique_ptr<Communicator> connect(int rank) const;
  // For a worker that has failed. Those that wait for its Value throw LostWorker.
  void give_up() const;

  struct Board;

 private:
  int count_;
  std::optional<Store> store_;
  std::shared_ptr<Board> board_;
};

}  // namespace quadriga
