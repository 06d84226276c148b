sources:
  - name: MakeHuman's body, morphs, skins, hair, eyes, teeth, clothes and fedora
    licence: CC0
    credit: The MakeHuman team; rig weights adapted by NAVER; expressions by Mika Suominen
  - {name: MakeHuman glasses, licence: CC BY 3.0, credit: punkduck}
  - {name: MakeHuman fishing hat, licence: CC BY 4.0, credit: Mindfront}
  - {name: MakeHuman pith helmet, licence: CC BY, credit: DredNicolson}
