#ifndef _WIN32

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>

#include "channel.h"

namespace metabalance::internal {
namespace {

// Writing to a host that has gone raises SIGPIPE, which would end the game. Its handlers are not ours to
// change.
ssize_t WriteWithoutSignal(int descriptor, std::string_view bytes) {
#ifdef F_SETNOSIGPIPE
  fcntl(descriptor, F_SETNOSIGPIPE, 1);
  return write(descriptor, bytes.data(), bytes.size());
#else
  sigset_t broken_pipe, previous;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &previous);
  const ssize_t count = write(descriptor, bytes.data(), bytes.size());
  const int error = errno;
  if (count != static_cast<ssize_t>(bytes.size())) {  // A write that is cut short raises it too.
    const timespec no_wait = {};
    sigtimedwait(&broken_pipe, nullptr, &no_wait);
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  errno = error;
  return count;
#endif
}

template <typename Call>
ssize_t RetryIfInterrupted(Call call) {
  ssize_t result;
  do {
    result = call();
  } while (result < 0 && errno == EINTR);
  return result;
}

// A copy that the game's child processes do not inherit, and that cannot pass for a standard stream.
int PrivateCopy(int descriptor) { return fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1); }

class DescriptorChannel final : public Channel {
 public:
  DescriptorChannel(int input, int output) : input_(PrivateCopy(input)), output_(PrivateCopy(output)) {}
  ~DescriptorChannel() override {
    close(input_);
    close(output_);
  }

  bool valid() const { return input_ >= 0 && output_ >= 0; }

  bool Ready() override {
    pollfd input = {input_, POLLIN, 0};
    return poll(&input, 1, 0) > 0;
  }

  std::size_t Read(char* buffer, std::size_t size) override {
    const ssize_t count = RetryIfInterrupted([&] { return read(input_, buffer, size); });
    return count < 0 ? 0 : static_cast<std::size_t>(count);
  }

  std::size_t Write(std::string_view bytes) override {
    const ssize_t count = RetryIfInterrupted([&] { return WriteWithoutSignal(output_, bytes); });
    return count < 0 ? 0 : static_cast<std::size_t>(count);
  }

 private:
  int input_;
  int output_;
};

std::unique_ptr<Channel> Open(int input, int output) {
  auto channel = std::make_unique<DescriptorChannel>(input, output);
  return channel->valid() ? std::move(channel) : nullptr;
}

}  // namespace

std::unique_ptr<Channel> OpenStandardStreams() {
  auto channel = Open(STDIN_FILENO, STDOUT_FILENO);
  if (channel) dup2(STDERR_FILENO, STDOUT_FILENO);
  return channel;
}

std::unique_ptr<Channel> OpenLoopback(std::uint16_t port) {
  const int connection = socket(AF_INET, SOCK_STREAM, 0);
  if (connection < 0) return nullptr;
  const int on = 1;
  setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);

  sockaddr_in address = {};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  const bool connected = connect(connection, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0;
  auto channel = connected ? Open(connection, connection) : nullptr;
  close(connection);
  return channel;
}

}  // namespace metabalance::internal

#endif
