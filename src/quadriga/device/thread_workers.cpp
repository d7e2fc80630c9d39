#include "quadriga/device/thread_workers.h"

#include <condition_variable>
#include <mutex>

namespace quadriga {

struct ThreadWorkers::Board {
  struct Round {
    std::vector<Value> values;
    int given = 0;
  };
  std::mutex mutex;
  std::condition_variable changed;
  std::shared_ptr<Round> open;  // no worker gets to the next before this one is full
  bool has_failed = false;
};

namespace {

using Board = ThreadWorkers::Board;

class Thread final : public Communicator {
 public:
  Thread(std::unique_ptr<Communicator> tensors, std::shared_ptr<Board> board)
      : tensors_(std::move(tensors)), board_(std::move(board)) {}

  int rank() const override { return tensors_->rank(); }
  int size() const override { return tensors_->size(); }
  Wait start_sum(const at::Tensor& tensor) override { return tensors_->start_sum(tensor); }
  Wait start_reduce_scatter(const at::Tensor& flat) override {
    return tensors_->start_reduce_scatter(flat);
  }
  Wait start_all_gather(const at::Tensor& flat) override {
    return tensors_->start_all_gather(flat);
  }
  void broadcast(const at::Tensor& tensor) override { tensors_->broadcast(tensor); }
  void keep_every(int stride) override { tensors_->keep_every(stride); }
  void join_gpus(const std::vector<c10::Device>& gpus) override { tensors_->join_gpus(gpus); }

  std::vector<Value> gather(const Value& mine) override {
    Value on_host = mine.to(c10::kCPU);
    std::shared_ptr<Board::Round> round;  // an object's destructor must not run under the lock
    std::unique_lock lock(board_->mutex);
    if (!board_->open) board_->open = std::make_shared<Board::Round>(Value::List(size()));
    round = board_->open;
    round->values[rank()] = std::move(on_host);
    if (++round->given == size()) {
      board_->open.reset();
      board_->changed.notify_all();
    }
    board_->changed.wait(lock, [&] { return round->given == size() || board_->has_failed; });
    if (round->given < size()) throw LostWorker("another worker has failed");
    return round->values;
  }

 private:
  std::unique_ptr<Communicator> tensors_;
  std::shared_ptr<Board> board_;
};

}  // namespace

ThreadWorkers::ThreadWorkers(int count) : count_(count), board_(std::make_shared<Board>()) {
  if (count > 1) store_ = Store::serve({}, Store::Reach::kThisMachine, std::chrono::minutes(5));
}

std::unique_ptr<Communicator> ThreadWorkers::connect(int rank) const {
  if (!store_) return std::make_unique<SoleWorker>();
  return std::make_unique<Thread>(connect_workers(store_->reconnect(), rank, count_), board_);
}

void ThreadWorkers::give_up() const {
  const std::scoped_lock lock(board_->mutex);
  board_->has_failed = true;
  board_->changed.notify_all();
}

}  // namespace quadriga
