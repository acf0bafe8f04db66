namespace Metabalance;

/// <summary>A call that the server refused or did not answer.</summary>
public sealed class ApiException(StatusCode code, string message, Exception? cause = null) : Exception(message, cause)
{
    public StatusCode Code { get; } = code;
}

/// <summary>gRPC's status codes, in the order of their numbers.</summary>
public enum StatusCode
{
    Ok,
    Cancelled,
    Unknown,
    InvalidArgument,
    DeadlineExceeded,
    NotFound,
    AlreadyExists,
    PermissionDenied,
    ResourceExhausted,
    FailedPrecondition,
    Aborted,
    OutOfRange,
    Unimplemented,
    Internal,
    Unavailable,
    DataLoss,
    Unauthenticated,
}
