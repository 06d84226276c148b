#version 330
uniform sampler2D colours;
uniform sampler2DShadow shadows;
uniform mat4 to_shadow;  // the first lamp's view
uniform vec3 up, sky, floor_light, lamp_directions[2], lamp_colours[2];
uniform float recolouring, mean_grey, gloss;
in vec3 position, normal, tint;
in vec2 uv;
out vec4 pixel;

void main() {
    vec4 texel = texture(colours, uv);
    if (texel.a < 0.15) discard;
    float relief = (dot(texel.rgb, vec3(1.0 / 3.0)) + 0.03) / (mean_grey + 0.03);
    vec3 albedo = pow(tint * mix(texel.rgb, vec3(min(relief, 2.5)), recolouring), vec3(2.2));

    vec3 to_eye = normalize(-position), n = normalize(normal);
    if (!gl_FrontFacing) n = -n;
    // Lifted off the surface, or it would shade itself in stripes.
    vec3 in_shadow_map = (to_shadow * vec4(position + 0.006 * n, 1.0)).xyz * 0.5 + 0.5;
    float lit[2] = float[2](texture(shadows, in_shadow_map - vec3(0.0, 0.0, 0.003)), 1.0);

    vec3 light = albedo * mix(floor_light, sky, 0.5 + 0.5 * dot(n, up));
    for (int lamp = 0; lamp < 2; lamp++) {
        float facing = max(dot(n, lamp_directions[lamp]), 0.0);
        float shine = pow(max(dot(n, normalize(lamp_directions[lamp] + to_eye)), 0.0), 24.0);
        light += lit[lamp] * facing * lamp_colours[lamp] * (albedo + 0.4 * gloss * shine);
    }
    pixel = vec4(pow(light, vec3(1.0 / 2.2)), 1.0) * texel.a;
}
