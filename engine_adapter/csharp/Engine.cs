#nullable enable
using System;
using System.Diagnostics.CodeAnalysis;
using System.IO;
using System.Net;
using System.Net.Sockets;
using System.Threading;

namespace Metabalance
{
    /// <summary>
    /// One connection to a metabalance host. Use it from one thread at a time.
    /// A background thread reads from the host, but battles only ever run on the caller's.
    /// </summary>
    public sealed class Engine : IDisposable
    {
        private readonly Connection host;
        private readonly Fights fights;

        private Engine(Manifest manifest, Stream input, Stream output)
        {
            host = new Connection(manifest, input, output);
            fights = new Fights(host, manifest.Decisions);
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
        public bool IsConnected => host.IsConnected;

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

        /// <summary>The same for a game of fights, as one with decisions must be.</summary>
        public void Run(Func<Battle, Fight> begin)
        {
            using (this)
            {
                while (IsConnected) fights.Serve(begin, Timeout.InfiniteTimeSpan);
            }
        }

        /// <summary>
        /// Takes each fight as far as it can go without waiting, so a game loop can call it every frame.
        /// An exception from the game ends the connection and reaches the caller.
        /// </summary>
        public void Update(Func<Battle, Fight> begin)
        {
            try
            {
                fights.Serve(begin, TimeSpan.Zero);
            }
            catch
            {
                Dispose(); // A game loop may log it and carry on, which the host would take for a freeze.
                throw;
            }
        }

        /// <summary>
        /// For a game without decisions: takes the next battle, if one arrives within <paramref name="timeout"/>.
        /// By default it does not wait, so a game loop can call it every frame.
        /// </summary>
        /// <exception cref="InvalidDataException">The host sent a malformed line.</exception>
        public bool TryTake([NotNullWhen(true)] out Battle? battle, TimeSpan timeout = default)
        {
            battle = null;
            if (!host.TryTake(out var request, timeout)) return false;
            if (request.Kind != RequestKind.Play)
            {
                Dispose();
                throw new InvalidOperationException(
                    "The manifest has decisions, so the game must give Run or Update a Fight.");
            }
            if (host.AtLineEnd) host.Flush(); // No later Report may come to carry them.
            battle = request.Battle!;
            return true;
        }

        /// <summary>Answers a battle. Several may be under way, and may be answered in any order.</summary>
        public void Report(Battle battle, Result result) =>
            host.Report(battle.Id, result ?? throw new ArgumentNullException(nameof(result)));

        /// <summary>Hangs up. The host has the unanswered battles played elsewhere.</summary>
        public void Dispose()
        {
            host.Dispose();
            fights.EndAll();
        }
    }
}
