# Model-written, and not clinically reviewed.
# Texto escrito por un modelo, sin revisión clínica.
title: Su muestra de mama
subject: Mama; Microscopía
marked_one: >-
  Vio su muestra tal como sale al microscopio. Trazó una línea en torno al centro de cada célula, y
  midió esas formas. Toda muestra tiene células. Por sí solas, las líneas no indican que algo vaya
  mal.
marked_several: >-
  Vio {count} imágenes de su muestra al microscopio. Trazó una línea en torno al centro de cada
  célula, y midió esas formas. Toda muestra tiene células. Por sí solas, las líneas no indican que
  algo vaya mal.
picture_sides: {left: De su mama izquierda, right: De su mama derecha}
caption_marked: Una parte muy pequeña de su muestra, teñida. Las líneas verdes son lo marcado.
caption_unmarked: Una parte muy pequeña de su muestra, teñida. No hay nada marcado.
meaning: >-
  El médico se fija, entre otras cosas, en el tamaño y la forma de las células. Cambian por muchas
  causas. Muchos cambios de la mama no piden atención, y otros sí.
symptoms: >-
  Mucha gente no nota nada. Hay quien nota un bulto. El sitio de la muestra puede doler o estar
  morado unos días.
precautions: >-
  Tenga el sitio limpio y seco, como le dijeron. Vaya a sus citas. No cambie ninguna medicina por
  esta página.
next: >-
  Un patólogo, el médico que estudia las muestras, verá toda la suya y hará un informe. Ese informe
  es el que cuenta. Puede tardar unos días. Su médico lo verá con usted.
questions:
  - ¿Qué vio el patólogo?
  - ¿Había bastante muestra?
  - ¿Necesito más pruebas?
  - ¿Cuándo sabré algo?
questions_unmarked:
  - ¿Qué vio el patólogo?
  - ¿Había bastante muestra?
  - ¿Cuándo sabré algo?
limits: >-
  No puede decirle qué hay en la muestra, ni si necesita atención. Puede que solo haya visto una
  parte.
urgent: >-
  Diga lo que diga la prueba, pida ayuda ese mismo día si el sitio no deja de sangrar o se hincha
  deprisa. Haga lo mismo si está rojo y caliente, o si tiene fiebre.
