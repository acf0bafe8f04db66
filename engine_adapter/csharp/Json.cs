#nullable enable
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
    /// The only JSON reader and writer in netstandard2.1 present it as XML.
    /// Used directly, they need no reflection, which Unity's code stripping would break.
    /// </summary>
    internal static class Json
    {
        public static XElement Parse(byte[] line)
        {
            using var reader = JsonReaderWriterFactory.CreateJsonReader(line, XmlDictionaryReaderQuotas.Max);
            return XElement.Load(reader);
        }

        // A key that is not a valid XML name is moved to an attribute.
        public static string Key(XElement field) => field.Attribute("item")?.Value ?? field.Name.LocalName;

        public static byte[] Line(XElement body)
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

        public static XElement Object(string name, params XElement?[] fields) => Field(name, "object", fields);

        public static XElement List(string name, IEnumerable<XElement?> items) => Field(name, "array", items);

        // The writer takes a key that may not be a valid XML name from an attribute too.
        public static XElement Map(string name, IEnumerable<(string Key, XElement Value)> entries) =>
            Field(name, "object", entries.Select(entry => new XElement(
                XName.Get("item", "item"),
                new XAttribute(XNamespace.Xmlns + "a", "item"),
                new XAttribute("item", entry.Key),
                entry.Value.Attributes(),
                entry.Value.Nodes())));

        public static XElement Text(string name, string text) => Field(name, "string", text);

        public static XElement Flag(string name, bool flag) => Field(name, "boolean", flag);

        public static XElement Numbers(string name, IEnumerable<double> numbers) =>
            List(name, numbers.Select(number => Number("item", number)));

        public static XElement Numbers(string name, IEnumerable<int> numbers) =>
            List(name, numbers.Select(number => Field("item", "number", number)));

        public static XElement Names(string name, IEnumerable<string> names) =>
            List(name, names.Select(text => Text("item", text)));

        public static XElement? Number(string name, double? number) => number switch
        {
            null => null,
            double value when double.IsFinite(value) =>
                Field(name, "number", value.ToString("R", CultureInfo.InvariantCulture)),
            _ => Field(name, "null", null),
        };
    }
}
