"""Why a request about an agent is refused."""


class AgentNotFoundError(LookupError):
    def __init__(self, agent_id: str) -> None:
        super().__init__(f"there is no agent {agent_id!r}")


class AgentLearningError(Exception):
    def __init__(self, agent_id: str, job_id: str) -> None:
        super().__init__(f"agent {agent_id} is still learning; wait for job {job_id}, or cancel it")


class AgentDamagedError(Exception):
    def __init__(self, agent_id: str, cause: object) -> None:
        super().__init__(f"the weights of agent {agent_id} cannot be read: {cause}")
