<!-- Written by make_production.py. -->
<World>
  <Camera eye="0, 6.5, 12" look_at="0, 0.2, 0" fov="62" />
  <Option max_bounces="int 6" />
  <ShaderGroup name="sky">float strength 0.5; shader sky surface;</ShaderGroup>
  <Background resolution="0" />
  <ShaderGroup name="sun" is_light="yes">color tint 1 0.9 0.75; float radiance 45; shader lamp surface;</ShaderGroup>
  <Sphere center="-16, 22, 14" radius="5" />
  <ShaderGroup name="ground">
    float exposure_to_weather 0.791; shader studio_context context;
    float repeat_u 7; float repeat_v 9; shader studio_place place;
    string filename "textures/bricks.tx"; color tint 0.70 0.68 0.65; shader studio_image image;
    color fresh 0.12 0.20 0.04; color old 0.05 0.09 0.03; float frequency 2.43; shader studio_wear wear;
    float roughness 0.586; float relief 0.01; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 100" years="float 9" upkeep="float 0.6" />
  <Quad corner="-15, 0, -5" edge_x="0, 0, 22" edge_y="30, 0, 0" />
  <ShaderGroup name="wall">
    float exposure_to_weather 0.759; shader studio_context context;
    float repeat_u 14; float repeat_v 3; shader studio_place place;
    string filename "textures/bricks.tx"; color tint 1.00 0.50 0.36; shader studio_image image;
    color fresh 0.12 0.20 0.04; color old 0.05 0.09 0.03; float frequency 4.82; shader studio_wear wear;
    float roughness 0.605; float relief 0.01; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 101" years="float 5" variety="float 0.2" sheltered="int 1" />
  <Quad corner="-15, 0, -5" edge_x="30, 0, 0" edge_y="0, 5, 0" />
  <ShaderGroup name="paint 0">
    float exposure_to_weather 0.648; shader studio_context context;
    float repeat_u 3; float repeat_v 1.5; shader studio_place place;
    string filename "textures/plaster.tx"; color tint 0.21 0.25 1.40; shader studio_image image;
    color fresh 0.32 0.11 0.03; color old 0.13 0.05 0.02; float frequency 2.35; shader studio_wear wear;
    float roughness 0.285; float coat 1; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 0" pivot="color -4.85 0.56 -3.40" sheltered="int 1" lod_bias="int 0" years="float 11.1" upkeep="float 0.301" heading="float 155" />
  <Sphere center="-4.85, 0.56, -3.40" radius="0.56" />
  <ShaderGroup name="cloth 1">
    float exposure_to_weather 0.728; shader studio_context context;
    float repeat_u 3; float repeat_v 1.5; shader studio_place place;
    string filename "textures/weave.tx"; color tint 1.32 0.35 1.40; shader studio_image image;
    color fresh 0.45 0.41 0.35; color old 0.30 0.27 0.22; float amount 0.6; float frequency 4.05; shader studio_wear wear;
    float specular 0; float fuzz 0.8; float relief 0.004; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 1" pivot="color -3.35 0.50 -3.40" sheltered="int 1" lod_bias="int 0" years="float 0.459" upkeep="float 0.659" heading="float 89.4" />
  <Sphere center="-3.35, 0.50, -3.40" radius="0.50" />
  <ShaderGroup name="plastic 2">
    float exposure_to_weather 0.775; shader studio_context context;
    float repeat_u 1; float repeat_v 1; shader studio_place place;
    string filename "textures/weave.tx"; color tint 0.27 1.40 0.14; shader studio_image image;
    color fresh 0.45 0.41 0.35; color old 0.30 0.27 0.22; float amount 0.6; float frequency 2.92; shader studio_wear wear;
    float roughness 0.247; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 2" pivot="color -1.85 0.54 -3.40" sheltered="int 1" lod_bias="int 0" years="float 13.8" upkeep="float 0.888" heading="float 352" />
  <Quad corner="-2.0623, 0.8720, -3.9789" edge_x="-0.3666, 0.0000, 0.7912" edge_y="0.7912, 0.0000, 0.3666" />
  <Quad corner="-2.0623, 0.0000, -3.9789" edge_x="-0.3666, 0.0000, 0.7912" edge_y="0.0000, 0.8720, 0.0000" />
  <Quad corner="-2.4289, 0.0000, -3.1877" edge_x="0.7912, 0.0000, 0.3666" edge_y="0.0000, 0.8720, 0.0000" />
  <Quad corner="-1.6377, 0.0000, -2.8211" edge_x="0.3666, 0.0000, -0.7912" edge_y="0.0000, 0.8720, 0.0000" />
  <Quad corner="-1.2711, 0.0000, -3.6123" edge_x="-0.7912, 0.0000, -0.3666" edge_y="0.0000, 0.8720, 0.0000" />
  <ShaderGroup name="steel 3">
    float exposure_to_weather 0.95; shader studio_context context;
    float repeat_u 3; float repeat_v 1.5; shader studio_place place;
    string filename "textures/grain.tx"; color tint 1.26 1.36 1.40; shader studio_image image;
    color fresh 0.32 0.11 0.03; color old 0.13 0.05 0.02; float frequency 3.19; shader studio_wear wear;
    float metalness 1; float roughness 0.263; float anisotropy 0.7; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 3" pivot="color -0.35 0.48 -3.40" sheltered="int 1" lod_bias="int 0" years="float 1.58" upkeep="float 0.346" heading="float 114" />
  <Sphere center="-0.35, 0.48, -3.40" radius="0.48" />
  <ShaderGroup name="timber 4">
    float exposure_to_weather 0.898; shader studio_context context;
    float repeat_u 3; float repeat_v 1.5; shader studio_place place;
    string filename "textures/grain.tx"; color tint 1.40 1.09 0.56; shader studio_image image;
    color fresh 0.45 0.41 0.35; color old 0.30 0.27 0.22; float amount 0.6; float frequency 4.69; shader studio_wear wear;
    float roughness 0.448; float coat 0.5; float relief 0.002; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 4" pivot="color 1.15 0.55 -3.40" sheltered="int 1" lod_bias="int 0" years="float 0.154" upkeep="float 0.275" heading="float 345" />
  <Sphere center="1.15, 0.55, -3.40" radius="0.55" />
  <ShaderGroup name="lantern 5">
    float exposure_to_weather 0.697; shader studio_context context;
    float repeat_u 3; float repeat_v 1.5; shader studio_place place;
    string filename "textures/bricks.tx"; color tint 1.40 1.19 0.98; shader studio_image image;
    color fresh 0.45 0.41 0.35; color old 0.30 0.27 0.22; float amount 0.6; float frequency 4.92; shader studio_wear wear;
    float roughness 0.482; float glow 0.8; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 5" pivot="color 2.65 0.46 -3.40" sheltered="int 1" lod_bias="int 0" years="float 6.17" upkeep="float 0.853" heading="float 206" />
  <Sphere center="2.65, 0.46, -3.40" radius="0.46" />
  <ShaderGroup name="masonry 6">
    float exposure_to_weather 0.846; shader studio_context context;
    float repeat_u 3; float repeat_v 1.5; shader studio_place place;
    string filename "textures/bricks.tx"; color tint 1.40 1.14 0.84; shader studio_image image;
    color fresh 0.12 0.20 0.04; color old 0.05 0.09 0.03; float frequency 2.64; shader studio_wear wear;
    float roughness 0.631; float relief 0.01; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 6" pivot="color 4.15 0.43 -3.40" sheltered="int 1" lod_bias="int 0" years="float 2.44" upkeep="float 0.0355" heading="float 174" />
  <Sphere center="4.15, 0.43, -3.40" radius="0.43" />
  <ShaderGroup name="brass 7">
    float exposure_to_weather 0.968; shader studio_context context;
    float repeat_u 1; float repeat_v 1; shader studio_place place;
    string filename "textures/plaster.tx"; color tint 1.40 1.01 0.63; shader studio_image image;
    color fresh 0.12 0.20 0.04; color old 0.05 0.09 0.03; float frequency 3.79; shader studio_wear wear;
    float metalness 1; float roughness 0.2; float coat 0.4; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 7" pivot="color -4.15 0.44 -1.70" sheltered="int 0" lod_bias="int 0" years="float 11.6" upkeep="float 0.0481" heading="float 218" />
  <Quad corner="-4.2001, 0.7067, -2.1972" edge_x="-0.4471, 0.0000, 0.5473" edge_y="0.5473, 0.0000, 0.4471" />
  <Quad corner="-4.2001, 0.0000, -2.1972" edge_x="-0.4471, 0.0000, 0.5473" edge_y="0.0000, 0.7067, 0.0000" />
  <Quad corner="-4.6472, 0.0000, -1.6499" edge_x="0.5473, 0.0000, 0.4471" edge_y="0.0000, 0.7067, 0.0000" />
  <Quad corner="-4.0999, 0.0000, -1.2028" edge_x="0.4471, 0.0000, -0.5473" edge_y="0.0000, 0.7067, 0.0000" />
  <Quad corner="-3.6528, 0.0000, -1.7501" edge_x="-0.5473, 0.0000, -0.4471" edge_y="0.0000, 0.7067, 0.0000" />
  <ShaderGroup name="paint 8">
    float exposure_to_weather 0.717; shader studio_context context;
    float repeat_u 3; float repeat_v 1.5; shader studio_place place;
    string filename "textures/plaster.tx"; color tint 0.21 0.69 1.40; shader studio_image image;
    color fresh 0.32 0.11 0.03; color old 0.13 0.05 0.02; float frequency 3.49; shader studio_wear wear;
    float roughness 0.33; float coat 1; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 8" pivot="color -2.65 0.52 -1.70" sheltered="int 0" lod_bias="int 0" years="float 10.6" upkeep="float 0.501" heading="float 27.3" />
  <Sphere center="-2.65, 0.52, -1.70" radius="0.52" />
  <ShaderGroup name="cloth 9">
    float exposure_to_weather 0.952; shader studio_context context;
    float repeat_u 3; float repeat_v 1.5; shader studio_place place;
    string filename "textures/weave.tx"; color tint 0.35 1.36 1.40; shader studio_image image;
    color fresh 0.45 0.41 0.35; color old 0.30 0.27 0.22; float amount 0.6; float frequency 4.42; shader studio_wear wear;
    float specular 0; float fuzz 0.8; float relief 0.004; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 9" pivot="color -1.15 0.52 -1.70" sheltered="int 0" lod_bias="int 0" years="float 12.9" upkeep="float 0.473" heading="float 119" />
  <Sphere center="-1.15, 0.52, -1.70" radius="0.52" />
  <ShaderGroup name="plastic 10">
    float exposure_to_weather 0.564; shader studio_context context;
    float repeat_u 3; float repeat_v 1.5; shader studio_place place;
    string filename "textures/weave.tx"; color tint 0.36 1.40 0.14; shader studio_image image;
    color fresh 0.45 0.41 0.35; color old 0.30 0.27 0.22; float amount 0.6; float frequency 4.84; shader studio_wear wear;
    float roughness 0.25; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 10" pivot="color 0.35 0.49 -1.70" sheltered="int 0" lod_bias="int 0" years="float 12.8" upkeep="float 0.813" heading="float 180" />
  <Sphere center="0.35, 0.49, -1.70" radius="0.49" />
  <ShaderGroup name="steel 11">
    float exposure_to_weather 0.917; shader studio_context context;
    float repeat_u 3; float repeat_v 1.5; shader studio_place place;
    string filename "textures/grain.tx"; color tint 1.39 1.40 1.26; shader studio_image image;
    color fresh 0.32 0.11 0.03; color old 0.13 0.05 0.02; float frequency 3; shader studio_wear wear;
    float metalness 1; float roughness 0.269; float anisotropy 0.7; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 11" pivot="color 1.85 0.49 -1.70" sheltered="int 0" lod_bias="int 0" years="float 3.21" upkeep="float 0.691" heading="float 300" />
  <Sphere center="1.85, 0.49, -1.70" radius="0.49" />
  <ShaderGroup name="timber 12">
    float exposure_to_weather 0.713; shader studio_context context;
    float repeat_u 1; float repeat_v 1; shader studio_place place;
    string filename "textures/grain.tx"; color tint 1.40 1.01 0.56; shader studio_image image;
    color fresh 0.45 0.41 0.35; color old 0.30 0.27 0.22; float amount 0.6; float frequency 3.9; shader studio_wear wear;
    float roughness 0.431; float coat 0.5; float relief 0.002; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 12" pivot="color 3.35 0.44 -1.70" sheltered="int 0" lod_bias="int 0" years="float 9.74" upkeep="float 0.498" heading="float 97" />
  <Quad corner="3.3861, 0.6970, -2.1915" edge_x="-0.5276, 0.0000, 0.4555" edge_y="0.4555, 0.0000, 0.5276" />
  <Quad corner="3.3861, 0.0000, -2.1915" edge_x="-0.5276, 0.0000, 0.4555" edge_y="0.0000, 0.6970, 0.0000" />
  <Quad corner="2.8585, 0.0000, -1.7361" edge_x="0.4555, 0.0000, 0.5276" edge_y="0.0000, 0.6970, 0.0000" />
  <Quad corner="3.3139, 0.0000, -1.2085" edge_x="0.5276, 0.0000, -0.4555" edge_y="0.0000, 0.6970, 0.0000" />
  <Quad corner="3.8415, 0.0000, -1.6639" edge_x="-0.4555, 0.0000, -0.5276" edge_y="0.0000, 0.6970, 0.0000" />
  <ShaderGroup name="lantern 13">
    float exposure_to_weather 0.588; shader studio_context context;
    float repeat_u 3; float repeat_v 1.5; shader studio_place place;
    string filename "textures/bricks.tx"; color tint 1.40 1.12 0.98; shader studio_image image;
    color fresh 0.45 0.41 0.35; color old 0.30 0.27 0.22; float amount 0.6; float frequency 4.55; shader studio_wear wear;
    float roughness 0.455; float glow 0.8; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 13" pivot="color 4.85 0.45 -1.70" sheltered="int 0" lod_bias="int 0" years="float 9" upkeep="float 0.403" heading="float 239" />
  <Sphere center="4.85, 0.45, -1.70" radius="0.45" />
  <ShaderGroup name="masonry 14">
    float exposure_to_weather 0.72; shader studio_context context;
    float repeat_u 3; float repeat_v 1.5; shader studio_place place;
    string filename "textures/bricks.tx"; color tint 1.40 1.01 0.84; shader studio_image image;
    color fresh 0.12 0.20 0.04; color old 0.05 0.09 0.03; float frequency 3.56; shader studio_wear wear;
    float roughness 0.671; float relief 0.01; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 14" pivot="color -4.85 0.60 0.00" sheltered="int 0" lod_bias="int 0" years="float 0.387" upkeep="float 0.997" heading="float 247" />
  <Sphere center="-4.85, 0.60, 0.00" radius="0.60" />
  <ShaderGroup name="brass 15">
    float exposure_to_weather 0.841; shader studio_context context;
    float repeat_u 3; float repeat_v 1.5; shader studio_place place;
    string filename "textures/plaster.tx"; color tint 1.40 0.88 0.63; shader studio_image image;
    color fresh 0.12 0.20 0.04; color old 0.05 0.09 0.03; float frequency 4.22; shader studio_wear wear;
    float metalness 1; float roughness 0.182; float coat 0.4; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 15" pivot="color -3.35 0.43 0.00" sheltered="int 0" lod_bias="int 0" years="float 11.6" upkeep="float 0.311" heading="float 163" />
  <Sphere center="-3.35, 0.43, 0.00" radius="0.43" />
  <ShaderGroup name="paint 16">
    float exposure_to_weather 0.801; shader studio_context context;
    float repeat_u 3; float repeat_v 1.5; shader studio_place place;
    string filename "textures/plaster.tx"; color tint 0.21 1.40 0.31; shader studio_image image;
    color fresh 0.32 0.11 0.03; color old 0.13 0.05 0.02; float frequency 4.61; shader studio_wear wear;
    float roughness 0.306; float coat 1; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 16" pivot="color -1.85 0.55 0.00" sheltered="int 0" lod_bias="int 0" years="float 10.4" upkeep="float 0.932" heading="float 124" />
  <Sphere center="-1.85, 0.55, 0.00" radius="0.55" />
  <ShaderGroup name="cloth 17">
    float exposure_to_weather 0.945; shader studio_context context;
    float repeat_u 1; float repeat_v 1; shader studio_place place;
    string filename "textures/weave.tx"; color tint 1.40 1.19 0.35; shader studio_image image;
    color fresh 0.45 0.41 0.35; color old 0.30 0.27 0.22; float amount 0.6; float frequency 4.54; shader studio_wear wear;
    float specular 0; float fuzz 0.8; float relief 0.004; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 17" pivot="color -0.35 0.44 0.00" sheltered="int 0" lod_bias="int 0" years="float 5.38" upkeep="float 0.0921" heading="float 122" />
  <Quad corner="-0.4907, 0.7028, -0.4767" edge_x="-0.3360, 0.0000, 0.6173" edge_y="0.6173, 0.0000, 0.3360" />
  <Quad corner="-0.4907, 0.0000, -0.4767" edge_x="-0.3360, 0.0000, 0.6173" edge_y="0.0000, 0.7028, 0.0000" />
  <Quad corner="-0.8267, 0.0000, 0.1407" edge_x="0.6173, 0.0000, 0.3360" edge_y="0.0000, 0.7028, 0.0000" />
  <Quad corner="-0.2093, 0.0000, 0.4767" edge_x="0.3360, 0.0000, -0.6173" edge_y="0.0000, 0.7028, 0.0000" />
  <Quad corner="0.1267, 0.0000, -0.1407" edge_x="-0.6173, 0.0000, -0.3360" edge_y="0.0000, 0.7028, 0.0000" />
  <ShaderGroup name="plastic 18">
    float exposure_to_weather 0.687; shader studio_context context;
    float repeat_u 3; float repeat_v 1.5; shader studio_place place;
    string filename "textures/weave.tx"; color tint 1.40 0.14 0.58; shader studio_image image;
    color fresh 0.45 0.41 0.35; color old 0.30 0.27 0.22; float amount 0.6; float frequency 4.64; shader studio_wear wear;
    float roughness 0.236; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 18" pivot="color 1.15 0.59 0.00" sheltered="int 0" lod_bias="int 0" years="float 0.841" upkeep="float 0.576" heading="float 187" />
  <Sphere center="1.15, 0.59, 0.00" radius="0.59" />
  <ShaderGroup name="steel 19">
    float exposure_to_weather 0.838; shader studio_context context;
    float repeat_u 3; float repeat_v 1.5; shader studio_place place;
    string filename "textures/grain.tx"; color tint 1.40 1.29 1.26; shader studio_image image;
    color fresh 0.32 0.11 0.03; color old 0.13 0.05 0.02; float frequency 2.42; shader studio_wear wear;
    float metalness 1; float roughness 0.251; float anisotropy 0.7; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 19" pivot="color 2.65 0.43 0.00" sheltered="int 0" lod_bias="int 0" years="float 11.1" upkeep="float 0.914" heading="float 294" />
  <Sphere center="2.65, 0.43, 0.00" radius="0.43" />
  <ShaderGroup name="timber 20">
    float exposure_to_weather 0.918; shader studio_context context;
    float repeat_u 3; float repeat_v 1.5; shader studio_place place;
    string filename "textures/grain.tx"; color tint 1.40 1.03 0.56; shader studio_image image;
    color fresh 0.45 0.41 0.35; color old 0.30 0.27 0.22; float amount 0.6; float frequency 4.04; shader studio_wear wear;
    float roughness 0.422; float coat 0.5; float relief 0.002; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 20" pivot="color 4.15 0.52 0.00" sheltered="int 0" lod_bias="int 0" years="float 5.24" upkeep="float 0.21" heading="float 358" />
  <Sphere center="4.15, 0.52, 0.00" radius="0.52" />
  <ShaderGroup name="lantern 21">
    float exposure_to_weather 0.586; shader studio_context context;
    float repeat_u 3; float repeat_v 1.5; shader studio_place place;
    string filename "textures/bricks.tx"; color tint 1.40 1.11 0.98; shader studio_image image;
    color fresh 0.45 0.41 0.35; color old 0.30 0.27 0.22; float amount 0.6; float frequency 2.33; shader studio_wear wear;
    float roughness 0.473; float glow 0.8; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 21" pivot="color -4.15 0.56 1.70" sheltered="int 0" lod_bias="int 0" years="float 13.6" upkeep="float 0.0541" heading="float 42.3" />
  <Sphere center="-4.15, 0.56, 1.70" radius="0.56" />
  <ShaderGroup name="masonry 22">
    float exposure_to_weather 0.935; shader studio_context context;
    float repeat_u 1; float repeat_v 1; shader studio_place place;
    string filename "textures/bricks.tx"; color tint 1.40 1.12 0.84; shader studio_image image;
    color fresh 0.12 0.20 0.04; color old 0.05 0.09 0.03; float frequency 3.35; shader studio_wear wear;
    float roughness 0.65; float relief 0.01; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 22" pivot="color -2.65 0.56 1.70" sheltered="int 0" lod_bias="int 0" years="float 12.4" upkeep="float 0.656" heading="float 301" />
  <Quad corner="-2.4605, 0.9038, 1.0897" edge_x="-0.7998, 0.0000, 0.4208" edge_y="0.4208, 0.0000, 0.7998" />
  <Quad corner="-2.4605, 0.0000, 1.0897" edge_x="-0.7998, 0.0000, 0.4208" edge_y="0.0000, 0.9038, 0.0000" />
  <Quad corner="-3.2603, 0.0000, 1.5105" edge_x="0.4208, 0.0000, 0.7998" edge_y="0.0000, 0.9038, 0.0000" />
  <Quad corner="-2.8395, 0.0000, 2.3103" edge_x="0.7998, 0.0000, -0.4208" edge_y="0.0000, 0.9038, 0.0000" />
  <Quad corner="-2.0397, 0.0000, 1.8895" edge_x="-0.4208, 0.0000, -0.7998" edge_y="0.0000, 0.9038, 0.0000" />
  <ShaderGroup name="brass 23">
    float exposure_to_weather 0.919; shader studio_context context;
    float repeat_u 3; float repeat_v 1.5; shader studio_place place;
    string filename "textures/plaster.tx"; color tint 1.40 0.94 0.63; shader studio_image image;
    color fresh 0.12 0.20 0.04; color old 0.05 0.09 0.03; float frequency 2.24; shader studio_wear wear;
    float metalness 1; float roughness 0.198; float coat 0.4; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 23" pivot="color -1.15 0.52 1.70" sheltered="int 0" lod_bias="int 0" years="float 2.65" upkeep="float 0.224" heading="float 133" />
  <Sphere center="-1.15, 0.52, 1.70" radius="0.52" />
  <ShaderGroup name="paint 24">
    float exposure_to_weather 0.737; shader studio_context context;
    float repeat_u 3; float repeat_v 1.5; shader studio_place place;
    string filename "textures/plaster.tx"; color tint 0.66 0.21 1.40; shader studio_image image;
    color fresh 0.32 0.11 0.03; color old 0.13 0.05 0.02; float frequency 2.4; shader studio_wear wear;
    float roughness 0.327; float coat 1; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 24" pivot="color 0.35 0.44 1.70" sheltered="int 0" lod_bias="int 0" years="float 6.41" upkeep="float 0.704" heading="float 125" />
  <Sphere center="0.35, 0.44, 1.70" radius="0.44" />
  <ShaderGroup name="cloth 25">
    float exposure_to_weather 0.994; shader studio_context context;
    float repeat_u 3; float repeat_v 1.5; shader studio_place place;
    string filename "textures/weave.tx"; color tint 0.35 1.20 1.40; shader studio_image image;
    color fresh 0.45 0.41 0.35; color old 0.30 0.27 0.22; float amount 0.6; float frequency 3.24; shader studio_wear wear;
    float specular 0; float fuzz 0.8; float relief 0.004; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 25" pivot="color 1.85 0.54 1.70" sheltered="int 0" lod_bias="int 0" years="float 2.33" upkeep="float 0.624" heading="float 31.4" />
  <Sphere center="1.85, 0.54, 1.70" radius="0.54" />
  <ShaderGroup name="plastic 26">
    float exposure_to_weather 0.797; shader studio_context context;
    float repeat_u 3; float repeat_v 1.5; shader studio_place place;
    string filename "textures/weave.tx"; color tint 0.14 1.30 1.40; shader studio_image image;
    color fresh 0.45 0.41 0.35; color old 0.30 0.27 0.22; float amount 0.6; float frequency 2.32; shader studio_wear wear;
    float roughness 0.213; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 26" pivot="color 3.35 0.43 1.70" sheltered="int 0" lod_bias="int 0" years="float 2.17" upkeep="float 0.00339" heading="float 69.2" />
  <Sphere center="3.35, 0.43, 1.70" radius="0.43" />
  <ShaderGroup name="steel 27">
    float exposure_to_weather 0.666; shader studio_context context;
    float repeat_u 1; float repeat_v 1; shader studio_place place;
    string filename "textures/grain.tx"; color tint 1.40 1.26 1.33; shader studio_image image;
    color fresh 0.32 0.11 0.03; color old 0.13 0.05 0.02; float frequency 3.27; shader studio_wear wear;
    float metalness 1; float roughness 0.282; float anisotropy 0.7; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 27" pivot="color 4.85 0.44 1.70" sheltered="int 0" lod_bias="int 0" years="float 10.8" upkeep="float 0.895" heading="float 281" />
  <Quad corner="4.9099, 0.7066, 1.2040" edge_x="-0.5559, 0.0000, 0.4361" edge_y="0.4361, 0.0000, 0.5559" />
  <Quad corner="4.9099, 0.0000, 1.2040" edge_x="-0.5559, 0.0000, 0.4361" edge_y="0.0000, 0.7066, 0.0000" />
  <Quad corner="4.3540, 0.0000, 1.6401" edge_x="0.4361, 0.0000, 0.5559" edge_y="0.0000, 0.7066, 0.0000" />
  <Quad corner="4.7901, 0.0000, 2.1960" edge_x="0.5559, 0.0000, -0.4361" edge_y="0.0000, 0.7066, 0.0000" />
  <Quad corner="5.3460, 0.0000, 1.7599" edge_x="-0.4361, 0.0000, -0.5559" edge_y="0.0000, 0.7066, 0.0000" />
  <ShaderGroup name="timber 28">
    float exposure_to_weather 0.845; shader studio_context context;
    float repeat_u 3; float repeat_v 1.5; shader studio_place place;
    string filename "textures/grain.tx"; color tint 1.40 0.88 0.56; shader studio_image image;
    color fresh 0.45 0.41 0.35; color old 0.30 0.27 0.22; float amount 0.6; float frequency 3; shader studio_wear wear;
    float roughness 0.412; float coat 0.5; float relief 0.002; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 28" pivot="color -4.85 0.45 3.40" sheltered="int 0" lod_bias="int 0" years="float 13.5" upkeep="float 0.151" heading="float 136" />
  <Sphere center="-4.85, 0.45, 3.40" radius="0.45" />
  <ShaderGroup name="lantern 29">
    float exposure_to_weather 0.661; shader studio_context context;
    float repeat_u 3; float repeat_v 1.5; shader studio_place place;
    string filename "textures/bricks.tx"; color tint 1.40 1.25 0.98; shader studio_image image;
    color fresh 0.45 0.41 0.35; color old 0.30 0.27 0.22; float amount 0.6; float frequency 2.47; shader studio_wear wear;
    float roughness 0.403; float glow 0.8; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 29" pivot="color -3.35 0.43 3.40" sheltered="int 0" lod_bias="int 0" years="float 11" upkeep="float 0.28" heading="float 305" />
  <Sphere center="-3.35, 0.43, 3.40" radius="0.43" />
  <ShaderGroup name="masonry 30">
    float exposure_to_weather 0.665; shader studio_context context;
    float repeat_u 3; float repeat_v 1.5; shader studio_place place;
    string filename "textures/bricks.tx"; color tint 1.40 0.97 0.84; shader studio_image image;
    color fresh 0.12 0.20 0.04; color old 0.05 0.09 0.03; float frequency 2.84; shader studio_wear wear;
    float roughness 0.648; float relief 0.01; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 30" pivot="color -1.85 0.53 3.40" sheltered="int 0" lod_bias="int 0" years="float 6.88" upkeep="float 0.848" heading="float 11.7" />
  <Sphere center="-1.85, 0.53, 3.40" radius="0.53" />
  <ShaderGroup name="brass 31">
    float exposure_to_weather 0.629; shader studio_context context;
    float repeat_u 3; float repeat_v 1.5; shader studio_place place;
    string filename "textures/plaster.tx"; color tint 1.40 0.92 0.63; shader studio_image image;
    color fresh 0.12 0.20 0.04; color old 0.05 0.09 0.03; float frequency 2.92; shader studio_wear wear;
    float metalness 1; float roughness 0.195; float coat 0.4; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 31" pivot="color -0.35 0.60 3.40" sheltered="int 0" lod_bias="int 0" years="float 7.86" upkeep="float 0.507" heading="float 176" />
  <Sphere center="-0.35, 0.60, 3.40" radius="0.60" />
  <ShaderGroup name="paint 32">
    float exposure_to_weather 0.982; shader studio_context context;
    float repeat_u 1; float repeat_v 1; shader studio_place place;
    string filename "textures/plaster.tx"; color tint 0.68 0.21 1.40; shader studio_image image;
    color fresh 0.32 0.11 0.03; color old 0.13 0.05 0.02; float frequency 3.24; shader studio_wear wear;
    float roughness 0.336; float coat 1; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 32" pivot="color 1.15 0.42 3.40" sheltered="int 0" lod_bias="int 0" years="float 10.8" upkeep="float 0.115" heading="float 126" />
  <Quad corner="1.3171, 0.6795, 2.9495" edge_x="-0.6176, 0.0000, 0.2834" edge_y="0.2834, 0.0000, 0.6176" />
  <Quad corner="1.3171, 0.0000, 2.9495" edge_x="-0.6176, 0.0000, 0.2834" edge_y="0.0000, 0.6795, 0.0000" />
  <Quad corner="0.6995, 0.0000, 3.2329" edge_x="0.2834, 0.0000, 0.6176" edge_y="0.0000, 0.6795, 0.0000" />
  <Quad corner="0.9829, 0.0000, 3.8505" edge_x="0.6176, 0.0000, -0.2834" edge_y="0.0000, 0.6795, 0.0000" />
  <Quad corner="1.6005, 0.0000, 3.5671" edge_x="-0.2834, 0.0000, -0.6176" edge_y="0.0000, 0.6795, 0.0000" />
  <ShaderGroup name="cloth 33">
    float exposure_to_weather 0.609; shader studio_context context;
    float repeat_u 3; float repeat_v 1.5; shader studio_place place;
    string filename "textures/weave.tx"; color tint 0.64 1.40 0.35; shader studio_image image;
    color fresh 0.45 0.41 0.35; color old 0.30 0.27 0.22; float amount 0.6; float frequency 4.75; shader studio_wear wear;
    float specular 0; float fuzz 0.8; float relief 0.004; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 33" pivot="color 2.65 0.48 3.40" sheltered="int 0" lod_bias="int 0" years="float 6.21" upkeep="float 0.905" heading="float 360" />
  <Sphere center="2.65, 0.48, 3.40" radius="0.48" />
  <ShaderGroup name="plastic 34">
    float exposure_to_weather 0.654; shader studio_context context;
    float repeat_u 3; float repeat_v 1.5; shader studio_place place;
    string filename "textures/weave.tx"; color tint 1.10 0.14 1.40; shader studio_image image;
    color fresh 0.45 0.41 0.35; color old 0.30 0.27 0.22; float amount 0.6; float frequency 2.45; shader studio_wear wear;
    float roughness 0.241; shader studio_surface surface;
    connect context.variation place.variation;
    connect context.detail image.detail; connect context.blur image.blur; connect context.variation image.variation; connect context.age image.age;
    connect place.s image.s; connect place.t image.t;
    connect context.detail wear.detail; connect context.age wear.age;
    connect place.solid wear.solid;
    connect image.Cout wear.Cin;
    connect context.detail surface.detail; connect context.variation surface.variation; connect context.age surface.age; connect context.wetness surface.wetness;
    connect image.height surface.height;
    connect wear.Cout surface.base; connect wear.mask surface.worn;
  </ShaderGroup>
  <Attributes id="int 34" pivot="color 4.15 0.57 3.40" sheltered="int 0" lod_bias="int 0" years="float 4.87" upkeep="float 0.579" heading="float 354" />
  <Sphere center="4.15, 0.57, 3.40" radius="0.57" />
</World>
