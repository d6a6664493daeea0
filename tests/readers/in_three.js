// in_three.js FILE.bvh, or in_three.js FILE.vrma AVATAR.vrm: plays a clip in three.js, and prints what its nodes do.

import { readFileSync } from "node:fs";
import { argv, stdout } from "node:process";
import { VRMCoreLoaderPlugin } from "@pixiv/three-vrm";
import { createVRMAnimationClip, VRMAnimationLoaderPlugin } from "@pixiv/three-vrm-animation";
import { AnimationMixer, LoopOnce } from "three";
import { BVHLoader } from "three/addons/loaders/BVHLoader.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

/** @import { AnimationClip, Object3D } from "three" */
/** @typedef {{ root: Object3D, clip: AnimationClip, update?: () => void }} Player */

/** @type {(path: string) => Player} */
function bvh(path) {
  const { skeleton, clip } = new BVHLoader().parse(readFileSync(path, "utf8"));
  // The mixer reads a track's name as a path, in which `.`, `:` and `/` have meanings.
  for (const track of clip.tracks) {
    const dot = track.name.lastIndexOf(".");
    track.name = skeleton.getBoneByName(track.name.slice(0, dot))?.uuid + track.name.slice(dot);
  }
  return { root: skeleton.bones[0], clip };
}

/** @type {(path: string, avatarPath: string) => Promise<Player>} */
async function vrma(path, avatarPath) {
  const loader = new GLTFLoader();
  loader.register((parser) => new VRMCoreLoaderPlugin(parser));
  loader.register((parser) => new VRMAnimationLoaderPlugin(parser));
  const load = (/** @type {string} */ file) => loader.parseAsync(new Uint8Array(readFileSync(file)).buffer, "");
  const avatar = (await load(avatarPath)).userData.vrmCore;
  const clip = createVRMAnimationClip((await load(path)).userData.vrmAnimations[0], avatar);
  return { root: avatar.scene, clip, update: () => avatar.humanoid.update() };
}

/** @param {Player} player */
function play({ root, clip, update }) {
  /** @type {Object3D[]} */
  const nodes = [];
  root.traverse((node) => nodes.push(node));
  const pose = () => {
    root.updateMatrixWorld(true);
    return nodes.map((node) => node.matrixWorld.toArray());
  };
  const rest = pose();
  const mixer = new AnimationMixer(root);
  const action = mixer.clipAction(clip).setLoop(LoopOnce, 1);
  action.clampWhenFinished = true;
  action.play();
  const frames = Array.from(clip.tracks[0].times, (seconds) => {
    mixer.setTime(seconds);
    update?.();
    return pose();
  });
  return { names: nodes.map((node) => node.name), rest, frames, seconds: clip.duration };
}

const [path, avatarPath] = argv.slice(2);
stdout.write(JSON.stringify(play(avatarPath ? await vrma(path, avatarPath) : bvh(path))));
