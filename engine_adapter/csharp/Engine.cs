#nullable enable
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Diagnostics;
using System.Diagnostics.CodeAnalysis;
using System.IO;
using System.Net;
using System.Net.Sockets;
using System.Runtime.ExceptionServices;
using System.Threading;

namespace Metabalance
{
    /// <summary>
    /// One connection to a metabalance host. Use it from one thread at a time.
    /// A background thread reads from the host, but battles only ever run on the caller's.
    /// </summary>
    public sealed class Engine : IDisposable
    {
        // Results that come faster than this share a line.
        private static readonly TimeSpan SendInterval = TimeSpan.FromMilliseconds(2);

        private readonly Stream output;
        private readonly Dictionary<string, double> defaults = new Dictionary<string, double>();
        private readonly BlockingCollection<Battle[]> lines = new BlockingCollection<Battle[]>();
        private readonly List<(int Id, Result Result)> answers = new List<(int, Result)>();
        private readonly Stopwatch sinceLastSent = new Stopwatch();
        private Queue<Battle> restOfLine = new Queue<Battle>();
        private volatile ExceptionDispatchInfo? readError;
        private bool closed;

        private Engine(Manifest manifest, Stream input, Stream output)
        {
            this.output = output;
            foreach (var parameter in manifest.Parameters) defaults[parameter.Name] = parameter.Value;
            Send(new[] { (byte)'\n' }); // The game may have left a line of log text unfinished.
            Send(Protocol.Encode(manifest));
            new Thread(() => Receive(input)) { IsBackground = true, Name = "metabalance" }.Start();
        }

        /// <summary>
        /// For a game that the host started. From then on, <see cref="Console.Out"/> goes to standard error.
        /// </summary>
        public static Engine OverStandardStreams(Manifest manifest)
        {
            Console.SetOut(Console.Error);
            return new Engine(manifest, Console.OpenStandardInput(), Console.OpenStandardOutput());
        }

        /// <summary>For a game that is running already, as in an editor: dials the host on a loopback port.</summary>
        /// <exception cref="IOException">Nothing listens there.</exception>
        public static Engine Attach(Manifest manifest, int port)
        {
            var socket = new Socket(AddressFamily.InterNetwork, SocketType.Stream, ProtocolType.Tcp);
            try
            {
                socket.NoDelay = true;
                socket.Connect(IPAddress.Loopback, port);
            }
            catch (SocketException error)
            {
                socket.Dispose();
                throw new IOException($"No metabalance host is listening on port {port}.", error);
            }
            var stream = new NetworkStream(socket, ownsSocket: true);
            return new Engine(manifest, stream, stream);
        }

        /// <summary>False once the host has hung up and all its battles have been taken.</summary>
        public bool IsConnected => !closed && (restOfLine.Count > 0 || !lines.IsCompleted || readError != null);

        /// <summary>
        /// Blocks, playing battles on this thread until the host hangs up.
        /// An exception from <paramref name="play"/> ends the connection and reaches the caller.
        /// </summary>
        public void Run(Func<Battle, Result> play)
        {
            using (this)
            {
                while (TryTake(out var battle, Timeout.InfiniteTimeSpan)) Report(battle, play(battle));
            }
        }

        /// <summary>
        /// Takes the next battle, if one arrives within <paramref name="timeout"/>.
        /// By default it does not wait, so a game loop can call it every frame.
        /// </summary>
        /// <exception cref="InvalidDataException">The host sent a malformed line.</exception>
        public bool TryTake([NotNullWhen(true)] out Battle? battle, TimeSpan timeout = default)
        {
            battle = null;
            if (closed) return false;
            if (restOfLine.Count == 0 && lines.TryTake(out var line, timeout)) restOfLine = new Queue<Battle>(line);
            if (restOfLine.TryDequeue(out battle))
            {
                if (restOfLine.Count == 0) SendAnswers(); // No later Report may come to carry them.
                return true;
            }
            if (readError is null) return false;
            Dispose();
            readError.Throw();
            return false;
        }

        /// <summary>Answers a battle. Several may be under way, and may be answered in any order.</summary>
        public void Report(Battle battle, Result result)
        {
            answers.Add((battle.Id, result ?? throw new ArgumentNullException(nameof(result))));
            // The host blames a crash on the oldest line that is still unanswered.
            if (restOfLine.Count == 0 || sinceLastSent.Elapsed >= SendInterval) SendAnswers();
        }

        /// <summary>Hangs up. The host has the unanswered battles played elsewhere.</summary>
        public void Dispose()
        {
            SendAnswers();
            Close();
        }

        private void Close()
        {
            closed = true;
            output.Dispose();
        }

        private void SendAnswers()
        {
            if (answers.Count > 0) Send(Protocol.Encode(answers));
            answers.Clear();
        }

        private void Send(byte[] bytes)
        {
            if (closed) return;
            try
            {
                output.Write(bytes, 0, bytes.Length);
                output.Flush();
                sinceLastSent.Restart();
            }
            catch (IOException)
            {
                Close();
            }
        }

        private void Receive(Stream input)
        {
            try
            {
                foreach (var line in WholeLines(input))
                {
                    var battles = Protocol.DecodeBattles(line, defaults);
                    if (battles.Length > 0) lines.Add(battles);
                }
            }
            catch (Exception error) when (error is IOException or ObjectDisposedException)
            {
                // One side hung up.
            }
            catch (Exception error)
            {
                readError = ExceptionDispatchInfo.Capture(error); // Thrown on this thread, it would end the game.
            }
            lines.CompleteAdding();
        }

        // Unlike StreamReader, this drops the half line that a dying host can leave.
        private static IEnumerable<byte[]> WholeLines(Stream input)
        {
            var buffer = new byte[1 << 16];
            using var line = new MemoryStream();
            for (int count; (count = input.Read(buffer, 0, buffer.Length)) > 0;)
            {
                var start = 0;
                for (int end; (end = Array.IndexOf(buffer, (byte)'\n', start, count - start)) >= 0; start = end + 1)
                {
                    line.Write(buffer, start, end - start);
                    yield return line.ToArray();
                    line.SetLength(0);
                }
                line.Write(buffer, start, count - start);
            }
        }
    }
}
