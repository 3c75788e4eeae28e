<!-- The five RSL surfaces, under an OSL light. -->
<World>
   <Option max_bounces="6" />
   <Camera eye="0, 2.2, 7" look_at="0, 0.9, 0" fov="65" />

   <ShaderGroup>shader parquet floor;</ShaderGroup>
   <Quad corner="-4, 0, 5" edge_x="8, 0, 0" edge_y="0, 0, -8" />
   <ShaderGroup>param float squares 12; shader checker wall;</ShaderGroup>
   <Quad corner="-4, 0, -3" edge_x="8, 0, 0" edge_y="0, 8, 0" />

   <ShaderGroup>shader star_ball ball;</ShaderGroup>
   <Sphere center="0, 0.8, 0.8" radius="0.8" />
   <ShaderGroup>param float scale 3; shader "granite.sl" stone;</ShaderGroup>
   <Sphere center="-1.8, 0.8, 0" radius="0.8" />
   <ShaderGroup>shader mirror glass;</ShaderGroup>
   <Sphere center="1.8, 0.8, 0" radius="0.8" />

   <ShaderGroup is_light="yes">shader softbox light;</ShaderGroup>
   <Quad corner="-3, 6, 2" edge_x="3, 0, 0" edge_y="0, 0, 3" />
</World>
