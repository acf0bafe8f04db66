// One-on-one Pokémon Showdown battles over metabalance's line protocol.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { Battle, Dex } from "@pkmn/sim";

const LEVEL = 50;
const MAX_TURNS = 200;
const STAT_RANGE = 0.5; // A base stat may move by this share of its value, either way.

const roster = JSON.parse(readFileSync(new URL("roster.json", import.meta.url), "utf8"));

function manifest() {
  const items = Object.keys(roster);
  // The simulator accepts a misspelt move, and wastes the turn.
  const unknown = items.flatMap((id) => roster[id].moves).filter((move) => !Dex.moves.get(move).exists);
  if (unknown.length) throw new Error(`roster.json has unknown moves: ${unknown.join(", ")}`);

  const parameters = items.flatMap((id) =>
    Object.entries(Dex.species.get(id).baseStats).map(([stat, value]) => ({
      name: `${id}.${stat}`,
      value,
      min: Math.ceil(value * (1 - STAT_RANGE)),
      max: Math.floor(value * (1 + STAT_RANGE)),
      step: 1,
      items: [id],
    })),
  );
  return { game: "showdown", build: "gen9", items, teamSize: 1, parameters };
}

function withOverrides(species, parameters) {
  const stats = Object.entries(species.baseStats).map(([stat, value]) => [
    stat,
    parameters[`${species.id}.${stat}`] ?? value,
  ]);
  return { ...species, baseStats: Object.fromEntries(stats) };
}

// In proportion to the game's damage formula, leaving out abilities, stat stages and critical hits.
function expectedDamage(move, user, target) {
  if (!Dex.getImmunity(move, target)) return 0;
  const [attack, defence] = move.category === "Physical" ? ["atk", "def"] : ["spa", "spd"];
  const statRatio = user.storedStats[attack] / target.storedStats[defence];
  const sameTypeBonus = user.hasType(move.type) ? 1.5 : 1;
  const hitChance = move.accuracy === true ? 1 : move.accuracy / 100;
  return move.basePower * statRatio * sameTypeBonus * 2 ** Dex.getEffectiveness(move, target) * hitChance;
}

// The pilot: a legal move, drawn with the battle's own generator and weighted by expected damage.
function chooseMove(battle, side) {
  const [user, target] = [side.active[0], side.foe.active[0]];
  const moves = side.activeRequest.active[0].moves.filter((move) => !move.disabled);
  const weights = moves.map((move) => expectedDamage(Dex.moves.get(move.id), user, target));
  let draw = battle.random() * weights.reduce((sum, weight) => sum + weight);
  const chosen = moves.find((_, index) => (draw -= weights[index]) < 0) ?? moves[0];
  return `move ${chosen.id}`;
}

function play({ id, seed, teams, parameters = {} }) {
  const key = createHash("sha256").update(String(seed)).digest("hex");
  const battle = new Battle({ formatid: "gen9customgame", seed: `sodium,${key}` });
  try {
    // This hook belongs to the one battle, and only works if added before the players.
    battle.onEvent("ModifySpecies", battle.format, (species) => withOverrides(species, parameters));
    ["p1", "p2"].forEach((name, side) => {
      const [species] = teams[side].items;
      battle.setPlayer(name, { name, team: [{ species, level: LEVEL, ...roster[species] }] });
    });
    battle.makeChoices(); // Team preview.
    while (!battle.ended && battle.turn <= MAX_TURNS) {
      battle.makeChoices(...battle.sides.map((side) => chooseMove(battle, side)));
    }
    const payoffs = { p1: [1, -1], p2: [-1, 1] }[battle.winner] ?? [0, 0];
    const [first, second] = battle.sides.map(({ pokemon: [fighter] }) => fighter.hp / fighter.maxhp);
    return { id, payoffs, turns: battle.turn, margin: first - second };
  } finally {
    battle.destroy();
  }
}

const send = (message) => console.log(JSON.stringify(message));

send({ manifest: manifest() });
for await (const line of createInterface({ input: process.stdin })) {
  const battles = JSON.parse(line).play?.battles;
  if (battles) send({ results: { battles: battles.map(play) } });
}
