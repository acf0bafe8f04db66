// Calls each RPC on a connected build.
// To balance it:     tool HOST:PORT GAME[@BUILD] knight,mage archer,ogre
// To train an agent: tool HOST:PORT GAME[@BUILD] --train STAGE MODEL.onnx
#include <grpcpp/grpcpp.h>
#include <metabalance/v1/agent.grpc.pb.h>
#include <metabalance/v1/balance.grpc.pb.h>
#include <metabalance/v1/gateway.grpc.pb.h>
#include <metabalance/v1/job.grpc.pb.h>

#include <chrono>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <stdexcept>

namespace {

using namespace metabalance::v1;

constexpr std::chrono::seconds kCallTimeout{120};
constexpr int kLargestResponseBytes = 64 << 20;
constexpr int kBattles = 3000;
constexpr int kTrainingBattles = 1500;
constexpr int kEvaluationBattles = 200;
constexpr int kSeed = 1;

void Require(const grpc::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.error_message());
}

template <typename Stub, typename Request, typename Response>
Response Call(Stub& stub, grpc::Status (Stub::*rpc)(grpc::ClientContext*, const Request&, Response*),
              const Request& request) {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kCallTimeout);
  Response response;
  Require((stub.*rpc)(&context, request, &response));
  return response;
}

template <typename Request, typename Resource>
Request About(const Resource& resource) {
  Request request;
  request.set_id(resource.id());
  return request;
}

std::ostream& operator<<(std::ostream& out, const Interval& interval) {
  return out << interval.value() << " (" << interval.low() << " to " << interval.high() << ")";
}

class Tool {
 public:
  Tool(const std::shared_ptr<grpc::Channel>& channel, const std::string& build)
      : balance_(channel), jobs_(channel), gateway_(channel), agents_(channel) {
    source_.set_build(build);
    source_.set_wait_seconds(15);
  }

  void Simulate(const std::string& first_team, const std::string& second_team) {
    SimulateBattleRequest request;
    *request.mutable_source() = source_;
    request.set_seed(kSeed);
    Matchup* matchup = request.add_matchups();
    matchup->set_battles(kBattles);
    for (const std::string& names : {first_team, second_team}) {
      Team* team = matchup->add_teams();
      std::istringstream items(names);
      for (std::string item; std::getline(items, item, ',');) team->add_items(item);
    }
    const auto response = Call(balance_, &BalanceService::Stub::SimulateBattle, request);
    std::cout << "win rate " << response.matchups(0).win_rate() << '\n';
  }

  void ListBuilds() {
    const auto response = Call(gateway_, &GatewayService::Stub::ListBuilds, ListBuildsRequest());
    for (const ConnectedBuild& build : response.builds()) std::cout << "build " << build.id() << '\n';
  }

  void Check() {
    const Job job = Watch(Start(&BalanceService::Stub::CheckBuild, kBattles));
    for (const Finding& finding : job.check().findings()) {
      if (finding.status() == RULE_STATUS_PASSED) std::cout << "passed " << finding.rule() << '\n';
    }
  }

  void Estimate() {
    const Job job = Watch(Start(&BalanceService::Stub::EstimateEquilibrium, kBattles));
    std::cout << "score " << job.estimate().score() << '\n';
    for (const ItemStanding& item : job.estimate().items()) {
      std::cout << "pick " << item.name() << ' ' << item.pick_rate_interval() << '\n';
    }
  }

  void Optimize() {
    const Job job = Watch(Start(&BalanceService::Stub::OptimizeMeta, kBattles));
    std::cout << "before " << job.optimize().before() << "\nafter " << job.optimize().after() << '\n';
    for (const Change& change : job.optimize().changes()) {
      std::cout << "change " << change.name() << ' ' << change.old_value() << " to " << change.new_value()
                << '\n';
    }
  }

  void CancelAndDelete() {
    const Job job = Start(&BalanceService::Stub::EstimateEquilibrium, 10'000'000);
    Call(jobs_, &JobService::Stub::CancelJob, About<CancelJobRequest>(job));
    const auto state = Call(jobs_, &JobService::Stub::GetJob, About<GetJobRequest>(job)).job().state();
    if (state == JOB_STATE_CANCELLED) std::cout << "cancelled a job\n";
    Call(jobs_, &JobService::Stub::DeleteJob, About<DeleteJobRequest>(job));
    std::cout << "jobs " << Call(jobs_, &JobService::Stub::ListJobs, ListJobsRequest()).jobs_size() << '\n';
  }

  Agent Train(const std::string& stage) {
    TrainAgentRequest request;
    request.add_stages(stage);
    const Job job = Watch(Start(&BalanceService::Stub::TrainAgent, kTrainingBattles, request));
    std::cout << "trained to " << job.train().win_rate() << '\n';
    GetAgentRequest get;
    get.set_id(job.train().agent_id());
    return Call(agents_, &AgentService::Stub::GetAgent, get).agent();
  }

  void Evaluate(const Agent& agent) {
    EvaluateAgentRequest request;
    request.set_agent_id(agent.id());
    const Job job = Watch(Start(&BalanceService::Stub::EvaluateAgent, kEvaluationBattles, request));
    std::cout << "evaluated at " << job.evaluate().win_rate() << '\n';
  }

  void Export(const Agent& agent, const std::string& path) {
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + kCallTimeout);
    const auto pieces = agents_.ExportAgent(&context, About<ExportAgentRequest>(agent));
    std::string model;
    for (ExportAgentResponse piece; pieces->Read(&piece);) model += piece.data();
    Require(pieces->Finish());
    if (!(std::ofstream(path, std::ios::binary) << model << std::flush))
      throw std::runtime_error("cannot write " + path);
  }

  void DeleteAndList(const Agent& agent) {
    Call(agents_, &AgentService::Stub::DeleteAgent, About<DeleteAgentRequest>(agent));
    const auto listed = Call(agents_, &AgentService::Stub::ListAgents, ListAgentsRequest());
    std::cout << "agents " << listed.agents_size() << '\n';
  }

 private:
  template <typename Request, typename Response>
  Job Start(grpc::Status (BalanceService::Stub::*rpc)(grpc::ClientContext*, const Request&, Response*),
            int battles, Request request = {}) {
    *request.mutable_source() = source_;
    request.set_battles(battles);
    request.set_seed(kSeed);
    return Call(balance_, rpc, request).job();
  }

  // Shows progress until the job ends, and returns it with its result.
  Job Watch(const Job& job) {
    grpc::ClientContext context;
    const auto updates = jobs_.WatchJob(&context, About<WatchJobRequest>(job));
    Job latest;
    for (WatchJobResponse update; updates->Read(&update);) {
      latest = update.job();
      const JobProgress& progress = latest.progress();
      std::cerr << progress.phase() << ": " << progress.battles() << " of " << progress.budget()
                << " battles\n";
    }
    Require(updates->Finish());
    if (latest.state() != JOB_STATE_SUCCEEDED) {
      throw std::runtime_error(JobState_Name(latest.state()) + ' ' + latest.error());
    }
    return latest;
  }

  BalanceService::Stub balance_;
  JobService::Stub jobs_;
  GatewayService::Stub gateway_;
  AgentService::Stub agents_;
  Source source_;
};

}  // namespace

int main(int argc, char** argv) {
  const bool train = argc > 3 && std::string(argv[3]) == "--train";
  if (argc != (train ? 6 : 5)) {
    std::cerr << "Usage: tool HOST:PORT GAME[@BUILD] (TEAM TEAM | --train STAGE MODEL.onnx)\n";
    return 2;
  }
  grpc::ChannelArguments options;
  options.SetMaxReceiveMessageSize(kLargestResponseBytes);
  options.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  Tool tool(grpc::CreateCustomChannel(argv[1], grpc::InsecureChannelCredentials(), options), argv[2]);
  std::cout << std::fixed << std::setprecision(3);
  try {
    if (train) {
      const Agent agent = tool.Train(argv[4]);
      tool.Evaluate(agent);
      tool.Export(agent, argv[5]);
      tool.DeleteAndList(agent);
      return 0;
    }
    tool.Simulate(argv[3], argv[4]);
    tool.ListBuilds();
    tool.Check();
    tool.Estimate();
    tool.Optimize();
    tool.CancelAndDelete();
  } catch (const std::runtime_error& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
