// The installed package in Node, against the binary and against three.js's own reading of what the binary wrote.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Asset, Engine, NUMBERS_PER_JOINT, Target, init } from "rigshift";
import { toAnimationClip } from "rigshift/three";
import { AnimationMixer, Object3D, Vector3 } from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { rigshift, scratch } from "./support.js";

const [CHARACTER, WALK] = ["demo/characters/stocky.glb", "demo/clips/walk.bvh"];
const load = (file) => Asset.fromBytes(readFileSync(file), file);
const inThree = (bytes) => new GLTFLoader().parseAsync(new Uint8Array(bytes).buffer, "");

function assertSamePose(ours, theirs, most) {
  assert.equal(ours.length, theirs.length);
  for (let at = 0; at < ours.length; at += NUMBERS_PER_JOINT) {
    const apart = (from, to, sign) => Math.hypot(...ours.subarray(at + from, at + to).map((value, index) => value - sign * theirs[at + from + index]));
    const worst = Math.max(apart(0, 3, 1), Math.min(apart(3, 7, 1), apart(3, 7, -1)), apart(7, 10, 1));
    assert.ok(worst < most, `joint ${at / NUMBERS_PER_JOINT} differs by ${worst}`);
  }
}

assert.throws(() => Asset.demoClips(), /await its `init\(\)`/);
await init();

test("a baked clip is the binary's, on the direct and the IK route", (t) => {
  const [source, out] = [load(WALK), scratch(t)];
  for (const route of ["direct", "ik"]) {
    rigshift(".", 0, "run", WALK, "--target", CHARACTER, "--route", route, "--out", join(out, route), "--backend", "cpu");
    const hero = new Target(load(CHARACTER), { route });
    const ours = Asset.fromBytes(hero.encode([hero.bake(source, source.clips[0])]), "ours.glb").clips[0];
    const theirs = load(join(out, route, "walk.glb")).clips[0];
    assert.equal(ours.frameCount, source.clips[0].frameCount);
    for (const seconds of [0, 0.7, 2.3]) assertSamePose(ours.sample(seconds), theirs.sample(seconds), 2e-4);
  }
});

test("a plan applies to single poses as the clip is baked", () => {
  const [source, hero] = [load(WALK), new Target(load(CHARACTER))];
  const [clip] = source.clips;
  const plan = hero.plan(source, clip);
  assertSamePose(plan.apply(clip.sample(1)), hero.bake(source, clip).sample(1), 2e-4);
  assert.match(String(plan), /Joint map/);
  assert.ok(plan.toJSON().pairs.length > 15);
  assert.throws(() => plan.apply(new Float32Array(7)), { kind: "Mismatch" });
  assert.throws(() => plan.apply(source.restPose().subarray(NUMBERS_PER_JOINT)), { kind: "Mismatch" });
  assert.throws(() => plan.apply(source.restPose().fill(NaN)), { kind: "Malformed" });
});

test("a skeleton and a clip can come from arrays", () => {
  // Otherwise the floor would be fitted for one, which is a lone clip, and not for the other, which is of a set.
  const [source, hero] = [Asset.demoClips(), new Target(Asset.demoCharacter(), { floor: 0 })];
  const [clip] = source.clips;
  const own = Asset.fromRest("own", source.joints, source.restPose());
  const poses = Float32Array.from(Array.from({ length: clip.frameCount }, (_, frame) => [...clip.sample(frame / clip.rate)]).flat());
  assertSamePose(hero.bake(own, own.makeClip("walk", clip.rate, poses)).sample(1), hero.bake(source, clip).sample(1), 0.01);
});

test("three.js plays the helper's clip as it plays the written file", async () => {
  const [source, hero] = [load(WALK), new Target(load(CHARACTER), { with_mesh: true })];
  const baked = hero.bake(source, source.clips[0]);
  const [{ scene }, written] = await Promise.all([readFileSync(CHARACTER), hero.encode([baked])].map(inThree));
  // A name that two objects have cannot be a track's path.
  scene.children.unshift(Object.assign(new Object3D(), { name: scene.getObjectByProperty("isBone", true).children[0].name, parent: scene }));
  const places = (root, clip, seconds) => {
    const mixer = new AnimationMixer(root);
    mixer.clipAction(clip).play();
    mixer.setTime(seconds);
    return root.getObjectsByProperty("isBone", true).map((bone) => bone.getWorldPosition(new Vector3()));
  };
  const clip = toAnimationClip(baked, scene);
  const [start, ours, theirs] = [places(scene, clip, 0), places(scene, clip, 1.35), places(written.scene, written.animations[0], 1.35)];
  assert.ok(start.at(-1).distanceTo(ours.at(-1)) > 0.3);
  ours.forEach((place, bone) => assert.ok(place.distanceTo(theirs[bone]) < 1e-4, `bone ${bone}`));
  assert.throws(() => toAnimationClip(baked, new Object3D()), { kind: "Mismatch", message: /has no such joint/ });
});

test("three.js plays a face's curves on the morph targets of their names", async () => {
  const glb = readFileSync(CHARACTER);
  const end = 20 + glb.readUInt32LE(12);
  const json = JSON.parse(glb.subarray(20, end));
  for (const primitive of json.meshes[0].primitives) primitive.targets = Array(2).fill({ POSITION: primitive.attributes.POSITION });
  json.meshes[0].extras = { targetNames: ["mouthClose", "jawOpen"] };
  const text = Buffer.from(JSON.stringify(json));
  const chunk = Buffer.concat([text, Buffer.alloc(-text.length & 3, " ")]);
  const morphed = Buffer.concat([glb.subarray(0, 20), chunk, glb.subarray(end)]);
  morphed.writeUInt32LE(morphed.length, 8);
  morphed.writeUInt32LE(chunk.length, 12);

  const rows = Array.from({ length: 60 }, (_, row) => `10:00:00:${String(row).padStart(2, "0")}.000,1,${row / 60}\n`);
  const take = Asset.fromBytes(Buffer.from(`Timecode,BlendShapeCount,JawOpen\n${rows.join("")}`), "take.csv");
  const baked = new Target(Asset.fromBytes(morphed, "hero.glb")).bake(take, take.clips[0]);
  const [{ scene }, plain] = await Promise.all([morphed, glb].map(inThree));
  const mixer = new AnimationMixer(scene);
  mixer.clipAction(toAnimationClip(baked, scene)).play();
  mixer.setTime(0.5);
  const [closed, open] = scene.getObjectByProperty("isSkinnedMesh", true).morphTargetInfluences;
  assert.ok(closed === 0 && Math.abs(open - 0.5) < 1e-3, `${closed}, ${open}`);
  assert.match(toAnimationClip(baked, plain.scene).userData.notes.at(-1), /`jawOpen` is left out/);
});

test("bad input is refused by name, and the package goes on working", async () => {
  const cut = readFileSync(CHARACTER).subarray(0, 500);
  assert.throws(() => Asset.fromBytes(cut, "cut.glb"), { name: "RigshiftError", kind: "Malformed", file: "cut.glb" });
  assert.throws(() => Asset.fromBytes(cut, "hero.fbx"), { kind: "Unsupported", message: /FBX/ });
  assert.throws(() => Asset.fromBytes(cut, "big.glb", { limits: { file_bytes: 10 } }), { kind: "Limit" });
  assert.throws(() => new Target(load(CHARACTER), { rout: "ik" }), { kind: "Settings", message: /did you mean `route`/ });
  assert.throws(() => new Target(load(CHARACTER), { source_rest: "rest.bvh" }), { kind: "Io", file: "rest.bvh" });
  await assert.rejects(Engine.open("gpu"), { kind: "Device" });

  const engine = await Engine.open();
  const [source, hero] = [Asset.demoClips(), new Target(load(CHARACTER), {}, "fps = 10")];
  assert.equal(engine.description, "cpu");
  assert.deepEqual((await engine.retarget(source, hero)).map(({ name, rate }) => [name, rate]), source.clips.map(({ name }) => [name, 10]));
});

test("a glTF's buffer comes from `sideFile`", () => {
  const glb = readFileSync(CHARACTER);
  const end = 20 + glb.readUInt32LE(12);
  const json = JSON.parse(glb.subarray(20, end));
  json.buffers[0].uri = "data/hero.bin";
  const read = (sideFile) => Asset.fromBytes(Buffer.from(JSON.stringify(json)), "hero.gltf", { sideFile });
  assert.deepEqual(read((path) => (path === "data/hero.bin" ? glb.subarray(end + 8) : undefined)).joints, load(CHARACTER).joints);
  assert.throws(() => read(undefined), /hero\.bin/);
});

test("both sides of the race make about as many keys", () => {
  const printed = execFileSync(process.execPath, ["race.js", CHARACTER, WALK], { encoding: "utf8", env: { ...process.env, ROUNDS: "1" } });
  const [theirs, ours] = printed.match(/(\d+) by three\.js, (\d+) by rigshift/).slice(1).map(Number);
  assert.ok(theirs > 1000 && Math.abs(ours / theirs - 1) < 0.1, printed);
});
