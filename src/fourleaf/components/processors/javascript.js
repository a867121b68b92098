// Carries records between Python and a user's script, as JSON. Longs and decimals travel as text, and dates as
// milliseconds. Each field is described as [name, type, container].
(inputs, outputs) => {
  const { parse, stringify } = JSON;
  const inputNames = new Set(inputs.map(([name]) => name));
  const outputNames = new Set(outputs.map(([name]) => name));
  const lines = [];
  globalThis.log = (...parts) => {
    lines.push(parts.join(" "));
  };

  // A decimal that a number would round. It can be passed on, but not computed with.
  class LongDecimal {
    constructor(text) { this.text = text; }
    toString() { return this.text; }
    valueOf() { throw new RangeError(`${this.text} has too many digits for a JavaScript number`); }
  }

  const significant = (text) => text.replace(/\D/g, "").replace(/^0+|0+$/g, "").length;
  const readers = {
    long: (text) => (Number.isSafeInteger(+text) ? +text : BigInt(text)),
    decimal: (text) => (significant(text) <= 15 ? +text : new LongDecimal(text)),
    number: Number,
    date: (milliseconds) => new Date(milliseconds),
  };

  // "Object", "Array", "Map", "Date" and so on. Only an Object keeps its contents in its own properties.
  const kindOf = (value) => Object.prototype.toString.call(value).slice("[object ".length, -1);

  function each(value, container, convert) {
    const one = (item) => (item === null || item === undefined ? null : convert(item));
    if (!container || value === null || value === undefined) return one(value);
    const wanted = container === "list" ? "Array" : "Object";
    if (kindOf(value) !== wanted) throw new TypeError(`a ${container} takes an ${wanted}, but no ${kindOf(value)}`);
    if (container === "list") return Array.from(value, one);
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, one(item)]));
  }

  function written(value, type) {
    const isNumber = typeof value === "number" || typeof value === "bigint" || value instanceof LongDecimal;
    if (Number.isNaN(value) || (value instanceof Date && Number.isNaN(+value))) throw new TypeError(`it is ${value}`);
    if (type === "string" && (isNumber || typeof value === "string" || typeof value === "boolean")) return String(value);
    if (type === "date" && value instanceof Date) return +value;
    if (type === "boolean" && typeof value === "boolean") return value;
    if (["string", "date", "boolean"].includes(type) || !isNumber) {
      throw new TypeError(`it takes no ${value instanceof Date ? "Date" : typeof value}`);
    }
    if (type === "long" && typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
      throw new RangeError(`${value} is not exact: use a BigInt`);
    }
    return String(value);
  }

  function row(record) {
    if (kindOf(record) !== "Object") {
      throw new TypeError("a function must return a record, an array of records, or nothing");
    }
    for (const name of Object.keys(record)) {
      if (!outputNames.has(name) && !inputNames.has(name)) throw new TypeError(`the output has no field ${name}`);
    }
    return outputs.map(([name, type, container]) => {
      try {
        return each(Object.hasOwn(record, name) ? record[name] : null, container, (value) => written(value, type));
      } catch (error) {
        throw new TypeError(`the ${type} field ${name}: ${error.message}`);
      }
    });
  }

  function outcome(called, record) {
    try {
      return called(record);
    } catch (thrown) {
      if (thrown === null || thrown instanceof Error) throw thrown;
      throw typeof thrown === "object" ? stringify(thrown) : String(thrown);
    }
  }

  function call(hook, json) {
    const values = parse(json);
    const record = values && Object.fromEntries(
      inputs.map(([name, type, container], place) => [name, each(values[place], container, readers[type] ?? ((v) => v))]),
    );
    const called = hook === "transform" ? transform : hook === "start" ? typeof start === "function" && start : typeof end === "function" && end;
    const result = called ? outcome(called, record) : null;
    const rows = [(result === undefined ? record : result) ?? []].flat().map(row);
    return stringify([rows, lines.splice(0)]);
  }

  // A call that fails returns nothing, so "lines" fetches what it has logged.
  return (hook, json) => (hook === "lines" ? stringify(lines) : call(hook, json));
}
