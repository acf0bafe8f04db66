#ifdef _WIN32

// clang-format off
#include <winsock2.h>  // Must come before windows.h.
#include <windows.h>
// clang-format on

#include <io.h>

#include <cstdio>

#include "channel.h"

namespace metabalance::internal {
namespace {

HANDLE PrivateCopy(DWORD standard_stream) {
  const HANDLE process = GetCurrentProcess();
  HANDLE copy = nullptr;
  DuplicateHandle(process, GetStdHandle(standard_stream), process, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS);
  return copy;
}

// Uses handles, since the C runtime's streams rewrite line ends.
class PipeChannel final : public Channel {
 public:
  ~PipeChannel() override {
    if (input_) CloseHandle(input_);
    if (output_) CloseHandle(output_);
  }

  bool valid() const { return input_ && output_; }

  bool Ready() override {
    DWORD available = 0;
    return !PeekNamedPipe(input_, nullptr, 0, nullptr, &available, nullptr) || available > 0;
  }

  std::size_t Read(char* buffer, std::size_t size) override {
    DWORD count = 0;
    return ReadFile(input_, buffer, static_cast<DWORD>(size), &count, nullptr) ? count : 0;
  }

  std::size_t Write(std::string_view bytes) override {
    DWORD count = 0;
    return WriteFile(output_, bytes.data(), static_cast<DWORD>(bytes.size()), &count, nullptr) ? count : 0;
  }

 private:
  HANDLE input_ = PrivateCopy(STD_INPUT_HANDLE);
  HANDLE output_ = PrivateCopy(STD_OUTPUT_HANDLE);
};

class SocketChannel final : public Channel {
 public:
  ~SocketChannel() override {
    if (socket_ != INVALID_SOCKET) closesocket(socket_);
    if (started_) WSACleanup();
  }

  bool Connect(std::uint16_t port) {
    WSADATA details;
    started_ = WSAStartup(MAKEWORD(2, 2), &details) == 0;
    socket_ = WSASocketW(AF_INET, SOCK_STREAM, IPPROTO_TCP, nullptr, 0, WSA_FLAG_NO_HANDLE_INHERIT);
    if (socket_ == INVALID_SOCKET) return false;
    const BOOL on = TRUE;
    setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, reinterpret_cast<const char*>(&on), sizeof on);

    sockaddr_in address = {};
    address.sin_family = AF_INET;
    address.sin_port = htons(port);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return connect(socket_, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0;
  }

  bool Ready() override {
    fd_set readable = {1, {socket_}};
    timeval no_wait = {};
    return select(0, &readable, nullptr, nullptr, &no_wait) != 0;
  }

  std::size_t Read(char* buffer, std::size_t size) override {
    const int count = recv(socket_, buffer, static_cast<int>(size), 0);
    return count < 0 ? 0 : static_cast<std::size_t>(count);
  }

  std::size_t Write(std::string_view bytes) override {
    const int count = send(socket_, bytes.data(), static_cast<int>(bytes.size()), 0);
    return count < 0 ? 0 : static_cast<std::size_t>(count);
  }

 private:
  bool started_ = false;
  SOCKET socket_ = INVALID_SOCKET;
};

}  // namespace

std::unique_ptr<Channel> OpenStandardStreams() {
  auto channel = std::make_unique<PipeChannel>();
  if (!channel->valid()) return nullptr;
  // A windowed program's C runtime may have no streams, and then _dup2 would end the process.
  if (_fileno(stdout) >= 0 && _fileno(stderr) >= 0) _dup2(_fileno(stderr), _fileno(stdout));
  SetStdHandle(STD_OUTPUT_HANDLE, GetStdHandle(STD_ERROR_HANDLE));
  return channel;
}

std::unique_ptr<Channel> OpenLoopback(std::uint16_t port) {
  auto channel = std::make_unique<SocketChannel>();
  return channel->Connect(port) ? std::move(channel) : nullptr;
}

}  // namespace metabalance::internal

#endif
