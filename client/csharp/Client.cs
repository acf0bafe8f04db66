using System.Buffers.Binary;
using System.Net;
using System.Runtime.CompilerServices;
using Google.Protobuf;
using Google.Protobuf.Reflection;
using Metabalance.V1;

namespace Metabalance;

/// <summary>
/// A gRPC client of the API over plain HTTP/2. Every RPC has a request type of its own, which is how it is
/// chosen, so a new RPC needs only a rebuild. Calls throw <see cref="ApiException"/> when they fail.
/// </summary>
/// <param name="address">The server, as HOST:PORT.</param>
public sealed class Client(string address) : IDisposable
{
    private const int HeaderBytes = 5; // Before each message: whether it is compressed, and its length.
    private const int LargestMessageBytes = 64 << 20;

    private static readonly ILookup<MessageDescriptor, MethodDescriptor> Rpcs = typeof(Job).Assembly.GetTypes()
        .Select(type => type.GetProperty("Descriptor")?.GetValue(null))
        .OfType<FileDescriptor>()
        .SelectMany(file => file.Services)
        .SelectMany(service => service.Methods)
        .ToLookup(rpc => rpc.InputType);

    // The pings notice a server that has vanished during a long watch.
    private readonly HttpClient http = new(new SocketsHttpHandler
    {
        UseProxy = false,
        ConnectTimeout = TimeSpan.FromSeconds(10),
        KeepAlivePingDelay = TimeSpan.FromSeconds(10),
    })
    { BaseAddress = new Uri($"http://{address}"), Timeout = Timeout.InfiniteTimeSpan };

    /// <summary>How long <see cref="CallAsync"/> waits for its answer.</summary>
    public TimeSpan CallTimeout { get; init; } = TimeSpan.FromMinutes(2);

    public void Dispose() => http.Dispose();

    /// <summary>Calls the RPC that takes this request, and returns its one response.</summary>
    public async Task<TResponse> CallAsync<TResponse>(IMessage request, CancellationToken cancellation = default)
        where TResponse : IMessage, new()
    {
        using var deadline = CancellationTokenSource.CreateLinkedTokenSource(cancellation);
        deadline.CancelAfter(CallTimeout);
        var responses = new List<TResponse>();
        try
        {
            await foreach (var response in StreamAsync<TResponse>(request, deadline.Token).ConfigureAwait(false))
            {
                responses.Add(response);
            }
        }
        catch (OperationCanceledException) when (!cancellation.IsCancellationRequested)
        {
            var message = $"{request.Descriptor.Name} got no answer in {CallTimeout}";
            throw new ApiException(StatusCode.DeadlineExceeded, message);
        }
        return responses.Single();
    }

    /// <summary>Follows a job to its end, and returns it in its final state, whichever that is.</summary>
    public async Task<Job> WaitAsync(Job job, Action<Job>? onUpdate = null, CancellationToken cancellation = default)
    {
        await foreach (var update in StreamAsync<WatchJobResponse>(new WatchJobRequest { Id = job.Id }, cancellation))
        {
            job = update.Job;
            onUpdate?.Invoke(job);
        }
        return job;
    }

    /// <summary>Calls the RPC that takes this request, and yields its responses as they come.</summary>
    public async IAsyncEnumerable<TResponse> StreamAsync<TResponse>(
        IMessage request, [EnumeratorCancellation] CancellationToken cancellation = default)
        where TResponse : IMessage, new()
    {
        var rpc = Rpcs[request.Descriptor].SingleOrDefault(rpc => rpc.OutputType.ClrType == typeof(TResponse))
            ?? throw new ArgumentException($"No RPC answers {request.Descriptor.Name} with {typeof(TResponse).Name}.");
        using var post = Post(rpc, request);
        using var response = await Guard(
            http.SendAsync(post, HttpCompletionOption.ResponseHeadersRead, cancellation)).ConfigureAwait(false);
        var body = await response.Content.ReadAsStreamAsync(cancellation).ConfigureAwait(false);
        while (await Guard(ReadMessageAsync(body, cancellation)).ConfigureAwait(false) is { } bytes)
        {
            var message = new TResponse();
            message.MergeFrom(bytes);
            yield return message;
        }
        ThrowUnlessOk(response);
    }

    private static HttpRequestMessage Post(MethodDescriptor rpc, IMessage request)
    {
        var frame = new byte[HeaderBytes + request.CalculateSize()];
        BinaryPrimitives.WriteInt32BigEndian(frame.AsSpan(1), frame.Length - HeaderBytes);
        request.WriteTo(frame.AsSpan(HeaderBytes));
        return new HttpRequestMessage(HttpMethod.Post, $"/{rpc.Service.FullName}/{rpc.Name}")
        {
            Version = HttpVersion.Version20,
            VersionPolicy = HttpVersionPolicy.RequestVersionExact,
            Headers = { { "te", "trailers" } },
            Content = new ByteArrayContent(frame) { Headers = { ContentType = new("application/grpc") } },
        };
    }

    private static async Task<byte[]?> ReadMessageAsync(Stream body, CancellationToken cancellation)
    {
        var header = new byte[HeaderBytes];
        if (await body.ReadAsync(header.AsMemory(0, 1), cancellation).ConfigureAwait(false) == 0) return null;
        await body.ReadExactlyAsync(header.AsMemory(1), cancellation).ConfigureAwait(false);
        var length = BinaryPrimitives.ReadUInt32BigEndian(header.AsSpan(1));
        if (length > LargestMessageBytes)
        {
            throw new ApiException(StatusCode.ResourceExhausted, $"a response of {length} bytes is too large");
        }
        var message = new byte[length];
        await body.ReadExactlyAsync(message, cancellation).ConfigureAwait(false);
        return message;
    }

    private static void ThrowUnlessOk(HttpResponseMessage response)
    {
        // A call that fails before its first message has its status among the headers.
        string? Field(string name) =>
            response.TrailingHeaders.Concat(response.Headers).FirstOrDefault(field => field.Key == name).Value?.First();

        var code = Enum.TryParse<StatusCode>(Field("grpc-status"), out var sent) ? sent : StatusCode.Unknown;
        if (code == StatusCode.Ok) return;
        throw new ApiException(code, Uri.UnescapeDataString(Field("grpc-message") ?? code.ToString()));
    }

    private async Task<T> Guard<T>(Task<T> transfer)
    {
        try
        {
            return await transfer.ConfigureAwait(false);
        }
        catch (Exception error)
            when (error is HttpRequestException or IOException or { InnerException: TimeoutException })
        {
            var message = $"the server at {address} did not answer: {error.Message}";
            throw new ApiException(StatusCode.Unavailable, message, error);
        }
    }
}
