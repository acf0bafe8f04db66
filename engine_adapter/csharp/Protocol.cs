#nullable enable
using System;
using System.Collections.Generic;
using System.Globalization;
using System.IO;
using System.Linq;
using System.Runtime.Serialization.Json;
using System.Text;
using System.Xml;
using System.Xml.Linq;

namespace Metabalance
{
    /// <summary>
    /// The line protocol's JSON. The only JSON reader and writer in netstandard2.1 present it as XML.
    /// Used directly, they need no reflection, which Unity's code stripping would break.
    /// </summary>
    internal static class Protocol
    {
        private const int QuotedCharacters = 200;

        public static byte[] Encode(Manifest manifest) => Line(Object("manifest",
            Text("game", manifest.Game),
            Text("build", manifest.Build),
            Names("items", manifest.Items),
            Number("teamSize", manifest.TeamSize),
            List("parameters", manifest.Parameters.Select(parameter => Object("item",
                Text("name", parameter.Name),
                Number("value", parameter.Value),
                Number("min", parameter.Min),
                Number("max", parameter.Max),
                Number("step", parameter.Step),
                Names("items", parameter.Items))))));

        public static byte[] Encode(IEnumerable<(int Id, Result Result)> answers) => Line(Object("results",
            List("battles", answers.Select(answer => Object("item",
                Number("id", answer.Id),
                List("payoffs", answer.Result.Payoffs.Select(payoff => Number("item", payoff))),
                Number("turns", answer.Result.Turns),
                Number("margin", answer.Result.Margin))))));

        /// <summary>A message of another kind holds no battles.</summary>
        /// <exception cref="InvalidDataException">The line is malformed.</exception>
        public static Battle[] DecodeBattles(byte[] line, IReadOnlyDictionary<string, double> defaults)
        {
            if (line.All(character => character <= ' ')) return Array.Empty<Battle>();
            try
            {
                using var reader = JsonReaderWriterFactory.CreateJsonReader(line, XmlDictionaryReaderQuotas.Max);
                var battles = XElement.Load(reader).Elements("play").Elements("battles").Elements();
                return battles.Select(battle => DecodeBattle(battle, defaults)).ToArray();
            }
            catch (Exception error) when (error is XmlException or FormatException or ArgumentException)
            {
                var quoted = Encoding.UTF8.GetString(line, 0, Math.Min(line.Length, QuotedCharacters));
                throw new InvalidDataException($"The host sent a malformed line: {quoted}", error);
            }
        }

        private static Battle DecodeBattle(XElement battle, IReadOnlyDictionary<string, double> defaults)
        {
            var teams = battle.Elements("teams").Elements()
                .Select(team => team.Elements("items").Elements().Select(item => item.Value).ToArray());
            var overrides = battle.Elements("parameters").Elements().ToDictionary(Key, value => (double)value);
            return new Battle(
                (int)battle.Element("id"), (int)battle.Element("seed"), teams.ToArray(), overrides, defaults);
        }

        // A key that is not a valid XML name is moved to an attribute.
        private static string Key(XElement field) => field.Attribute("item")?.Value ?? field.Name.LocalName;

        private static byte[] Line(XElement body)
        {
            using var line = new MemoryStream();
            using (var writer = JsonReaderWriterFactory.CreateJsonWriter(line, Encoding.UTF8, ownsStream: false))
            {
                Object("root", body).WriteTo(writer);
            }
            line.WriteByte((byte)'\n');
            return line.ToArray();
        }

        private static XElement Field(string name, string type, object? content) =>
            new XElement(name, new XAttribute("type", type), content);

        private static XElement Object(string name, params XElement?[] fields) => Field(name, "object", fields);

        private static XElement List(string name, IEnumerable<XElement?> items) => Field(name, "array", items);

        private static XElement Text(string name, string text) => Field(name, "string", text);

        private static XElement Names(string name, IEnumerable<string> names) =>
            List(name, names.Select(text => Text("item", text)));

        private static XElement? Number(string name, double? number) => number switch
        {
            null => null,
            double value when double.IsFinite(value) =>
                Field(name, "number", value.ToString("R", CultureInfo.InvariantCulture)),
            _ => Field(name, "null", null),
        };
    }
}
