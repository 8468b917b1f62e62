// The shading of simgen/render/shading, for the llvmpipe benchmark.
// Each kind of face gets its own program, so that llvmpipe runs no code that the face does not need.
uniform sampler2D picture, grain_noise, clouds;
struct Map { vec4 x_axis, y_axis; ivec2 size; int start; float texel_m; };
uniform isampler2D shadow_texels;
uniform Map sun_map, sky_map;
uniform vec3 sun_direction, sun_rgb, sky_rgb, bounce_rgb, zenith_rgb, horizon_rgb, cloud_rgb, eye;
uniform vec2 cloud_offset;
uniform float cloudiness, fog_per_m, floor_m, pixel_rad;

in vec3 point_m, smooth_normal;
in vec4 uv_and_grain;
flat in vec4 tint_and_gloss, normal_and_bend;
flat in vec3 grain_glow_slope;
out vec4 result;

float saturate(float x) { return clamp(x, 0., 1.); }
float level_of(float texels) { float level = log2(texels * .8); return floor(level) + saturate(fract(level) * 2. - .5); }
vec3 fogged(vec3 colour, float distance_m) { return mix(horizon_rgb, colour, exp(-distance_m * fog_per_m)); }
vec3 clear_sky(float up) { float low = 1. - saturate(up); low *= low; return mix(zenith_rgb, horizon_rgb, low * low); }
float zigzag(float x) { return abs(fract(x) - .5); }

// Anisotropic filtering with two samples (taps): returns their footprint, then their offsets across and down.
vec3 two_taps(float across_squared, float down_squared) {
    float longer = sqrt(max(across_squared, down_squared)) + 1e-12;
    float size = clamp(sqrt(min(across_squared, down_squared)) * 1.3, longer * .5, longer), reach = .5 - .5 * size / longer;
    return across_squared > down_squared ? vec3(size, reach, 0) : vec3(size, 0, reach);
}

int shadow_texel(int at) { return texelFetch(shadow_texels, ivec2(at & 8191, at >> 13), 0).r; }

float cover_at(Map map, vec2 place, int level, float height, float rise, float hardness) {
    ivec2 size = map.size >> level;
    vec2 at = clamp(place / float(1 << level) - .5, vec2(0), vec2(size) - 1.01), f = fract(at);
    int first = map.start + (map.size.x * map.size.y - size.x * size.y) / 3 * 4 + int(at.y) * size.x + int(at.x);
    ivec4 texels = ivec4(shadow_texel(first), shadow_texel(first + 1), shadow_texel(first + size.x), shadow_texel(first + size.x + 1));
    vec4 c = vec4(texels & 255) * clamp((vec4(texels >> 8) - height - rise * float(1 << level)) * hardness, 0., 1.);
    return mix(mix(c.x, c.y, f.x), mix(c.z, c.w, f.x), f.y);
}

float cover(Map map, vec3 at_m, float size_m, float slope, float softness_m) {
    vec2 place = vec2(dot(map.x_axis, vec4(at_m, 1)), dot(map.y_axis, vec4(at_m, 1)));
    float level = clamp(level_of(size_m / map.texel_m), 0., 7.), height = (at_m.z + softness_m / 2. - floor_m) / .002;
    float finer = cover_at(map, place, int(level), height, slope * map.texel_m / .002, .002 / softness_m);
    float coarser = cover_at(map, place, min(int(level) + 1, 7), height, slope * map.texel_m / .002, .002 / softness_m);
    vec2 from_border = min(place, vec2(map.size) - place);
    return mix(finer, coarser, fract(level)) * saturate(min(from_border.x, from_border.y) / 128.) / 255.;
}

vec3 mirrored(vec3 d, float blur, float sunlit) {
    float skyline = .14 + (zigzag(d.x * 1.9 + d.y * .7) + zigzag(d.y * 3.1 - d.x * 1.3) - .5) * .3 / (1. + blur * 8.);
    vec3 colour = mix(bounce_rgb * .7, clear_sky(d.z), saturate((d.z - skyline) / (blur + .12) + .5));
    float width = .01 + blur * blur, lobe = width / (width + 1. - dot(d, sun_direction));
    return colour + sun_rgb * lobe * lobe * sqrt(abs(lobe)) * sunlit * .1 / width;
}

vec3 sky_colour(vec3 d) {
    float up = max(d.z, 0.), reach = 1. / (up + .16), from_sun = 1. - dot(d, sun_direction);
    float level = level_of(reach * reach * .11 * pixel_rad * float(textureSize(clouds, 0).x));
    vec2 noise = textureLod(clouds, d.xy * reach * .11 + cloud_offset, level).ba;
    float thickness = (noise.y - (.72 - .5 * cloudiness)) * 6.;
    float cloud = smoothstep(0., 1., saturate(thickness) * saturate(up * 12.));
    float brightness = 1.12 - .2 * saturate(thickness * .45) - .5 * noise.x * noise.x * saturate(thickness * .8);
    float disc = saturate((3e-4 - from_sun) * 5e3) * (1. - cloud);
    float glow = .25 / (1. + from_sun * 18.) + .6 / (1. + from_sun * 700.) + 3. * disc;
    return fogged(mix(clear_sky(up), cloud_rgb * brightness, cloud) + sun_rgb * glow * .6, 120. / (up + 1e-3));
}

vec4 surface_colour() {
    vec3 across_m = dFdx(point_m), down_m = dFdy(point_m), albedo = tint_and_gloss.rgb;
    vec3 taps = two_taps(dot(across_m, across_m), dot(down_m, down_m));
    float glass = 0., opacity = 1., grain = grain_glow_slope.x, side = gl_FrontFacing ? 1. : -1.;
#if GRAINY
    vec2 g = uv_and_grain.zw;
    float size = taps.x * 1.3 * float(textureSize(grain_noise, 0).x);
    float specks = textureLod(grain_noise, g / 7.3, level_of(size / 7.3)).r;
    vec2 stains = textureLod(grain_noise, mat2(.8, -.6, .6, .8) * g / 131., level_of(size / 131.)).gb;
    albedo *= max(1. + (specks + stains.x - 1.) * 2.2 * grain, .2) * (1. + vec3(1, 0, -1) * (stains.y - .5) * .3 * grain);
#endif
#if TEXTURED
    vec2 uv = uv_and_grain.xy, across = dFdx(uv), down = dFdy(uv), texels = vec2(textureSize(picture, 0));
    vec3 go = two_taps(dot(across * texels, across * texels), dot(down * texels, down * texels));
    vec2 apart = across * go.y + down * go.z;
    vec4 texel = (textureLod(picture, uv - apart, level_of(go.x)) + textureLod(picture, uv + apart, level_of(go.x))) / 2.;
    if (CUTOUT == 1) opacity = texel.a; else glass = 1. - texel.a;
    albedo = mix(albedo, vec3(1), glass) * texel.rgb * texel.rgb;
#endif
    vec3 normal = normalize(smooth_normal) * (FOLIAGE == 1 ? 1. : side), level = normal_and_bend.xyz * side;
    float facing = dot(normal, sun_direction);
#if FOLIAGE
    float direct = saturate(facing * .6 + .4) * .85 + .15;
    float sunlit = 1. - .85 * cover(sun_map, point_m, max(taps.x, .3), 1., 1.6);
    float open = sunlit * .3 + .7;
#else
    float direct = max(facing, 0.), sunlit = 0., slope = grain_glow_slope.z;
#if GROUND
    vec3 apart_m = across_m * taps.y + down_m * taps.z;
    sunlit = 1. - (cover(sun_map, point_m - apart_m, taps.x, slope, .1)
                 + cover(sun_map, point_m + apart_m, taps.x, slope, .1)) / 2.;
#elif SUNNY
    sunlit = 1. - cover(sun_map, point_m, taps.x * 1.4, slope, .1);
#endif
    float size_m = max(taps.x * 1.4, sky_map.texel_m * 1.25), upright = 1. - pow(abs(level.z), 8.);
    float open = 1. - .68 * cover(sky_map, point_m + vec3(level.xy, 0) * size_m * 1.5, size_m, upright, .3);
#endif
    float sky_share = normal.z * .5 + .5;
    vec3 ambient = mix(bounce_rgb, sky_rgb, sky_share) + sun_rgb * saturate(.3 - facing) * (1. - sky_share) * .12;
    vec3 colour = albedo * (ambient * open + sun_rgb * direct * sunlit + grain_glow_slope.y);
#if SHINY
    vec3 direction = normalize(point_m - eye);
    float gloss = mix(tint_and_gloss.a, 1., glass), bend = min(taps.x * normal_and_bend.w, 1.);
    float grazing = saturate(1. - abs(dot(normal, direction)) - bend * .5), squared = grazing * grazing;
    vec3 mirror = mirrored(reflect(direction, normal), bend * 2. + (1. - gloss) * .2, sunlit * saturate(direct * 8.));
    colour = mix(colour, mirror * open, gloss * (.04 + .12 * glass + .6 * squared * squared * grazing));
#endif
    return vec4(fogged(colour, distance(point_m, eye)), opacity);
}

void main() {
#if DEPTH_ONLY
    result = vec4(1);
#elif BARE
    result = vec4(tint_and_gloss.rgb, 1);
#if TEXTURED
    result *= texture(picture, uv_and_grain.xy);
    if (CUTOUT == 0) result.a = 1.;
#endif
#elif SKY
    result = vec4(sky_colour(normalize(point_m - eye)), 1);
#else
    result = surface_colour();
#endif
}
