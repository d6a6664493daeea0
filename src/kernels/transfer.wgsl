// The transfer itself: T = S · S₀⁻¹ · T₀, in model space.

const SHARE_FADE_COSINE = 0.25;

fn transfer() {
    set_target_transform(0u, Rigid(target_node(0u).rotation, vec3f(0.0)));
    for (var index = 1u; index < job.target_count; index++) {
        let node = target_node(index);
        var transform = compose(target_transform(node.parent), Rigid(node.rotation, node.offset));
        if node.first != NONE {
            transform.rotation = mapped_rotation(node);
        }
        if node.translation != NONE {
            let rule = translations[job.first_translation + node.translation];
            transform.position = retargeted_position(rule, transform.rotation);
        }
        set_target_transform(index, transform);
    }
}

fn mapped_rotation(node: TargetNode) -> vec4f {
    let first = product(scratch[source_rotation_at(node.first)], node.from_first);
    if node.second == NONE {
        return first;
    }
    let second = product(scratch[source_rotation_at(node.second)], node.from_second);
    let gap = nearer(product(conjugate(first), second), IDENTITY);
    let axis = node.twist_axis;
    let part = vec4f(select(axis * dot(axis, gap.xyz), gap.xyz, all(axis == vec3f(0.0))), gap.w);
    let whole = part * inverseSqrt(max(dot(part, part), 1e-12));
    let share = node.share * min(gap.w / SHARE_FADE_COSINE, 1.0);
    return product(first, normalize(IDENTITY * (1.0 - share) + whole * share));
}

fn retargeted_position(rule: TranslationRetarget, rotation: vec4f) -> vec3f {
    let ends = scratch[source_position_at(rule.source_ends.x)] + scratch[source_position_at(rule.source_ends.y)];
    let gap = (ends * 0.5 - scratch[source_position_at(rule.source_base)]).xyz;
    let base = target_transform(rule.target_base);
    let offset = select(vec3f(0.0), job.root_offset, rule.target_base == 0u);
    let near = rotate(base.rotation, rule.rest_gap) + offset - rotate(rotation, rule.anchor);
    return base.position + rule.scale * gap + near;
}
