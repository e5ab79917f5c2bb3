# A package set in the style of Nixpkgs: a fixed point under overlays, evaluated for several
# platforms. Thunks are overwritten in place, so old objects keep getting new pointers.
{ work }:
with builtins;
let
  count = ceil (work * 6000) + 10;
  mod = a: b: a - a / b * b;
  nameOf = i: "package-${toString i}";
  fix = f: let self = f self; in self;
  extend = base: overlay: self: let super = base self; in super // overlay self super;
  unique = names: attrNames (listToAttrs (map (name: { inherit name; value = null; }) names));

  makePackage = arguments:
    let
      settings = { flags = [ ]; patches = [ ]; inputs = [ ]; } // arguments;
      closure = unique (concatMap (input: input.closure) settings.inputs);
      script = concatStringsSep "\n" (
        map (patch: "patch -p1 < ${patch}") settings.patches
        ++ map (flag: "configure --${replaceStrings [ "_" ] [ "-" ] flag}") settings.flags
        ++ map (name: "export PATH=/store/${name}/bin:$PATH") closure);
    in
    settings // {
      closure = closure ++ [ settings.name ];
      path = "/store/${substring 0 16 (hashString "md5" script)}-${settings.name}";
      override = change: makePackage (arguments // change settings);
    };

  base = platform: self: listToAttrs (genList (i: rec {
    name = nameOf i;
    value = makePackage {
      inherit name;
      flags = genList (k: "with_${platform}_${toString (mod (i * k) 17)}") 4;
      inputs = if i == 0 then [ ] else genList (k: self.${nameOf (mod (i * 7919 + k) i / 3)}) 3
        ++ [ self.${nameOf (i / 2)} self.${nameOf (i / 5)} ];
    };
  }) count);

  harden = level: self: mapAttrs (name: package: package.override (old: {
    flags = old.flags ++ [ "harden_${toString level}" ];
    patches = sort lessThan (old.patches ++ [ "${name}-${toString level}.patch" ]);
  }));

  evaluate = platform:
    let packages = fix (foldl' extend (base platform) (genList harden 4));
    in hashString "sha256" (toJSON (mapAttrs (name: package: package.path) packages));
in
map evaluate [ "x86_64" "aarch64" "riscv64" "ppc64le" "s390x" "armv7l" "i686" "mips64" "sparc64" ]
